"""Keeps web pages away from our servers, which have no login.

Any page that the user opens can make the browser send a request to this machine. The browser then names the page in
`Origin`. A site can also point a name of its own at this machine, and read the answers: `Host` gives that away.
"""

import re
from collections.abc import Iterable
from ipaddress import ip_address

from nextclick.errors import InputError

_NAME = r"[\w-]+(?:\.[\w-]+)*\.?"
_AUTHORITY = re.compile(rf"(?:(?P<name>{_NAME})|\[[0-9a-f:.]+\])(?::\d*)?", re.ASCII)
_ORIGIN = re.compile(rf"[a-z][a-z0-9+.-]*://{_AUTHORITY.pattern}", re.ASCII)
_DEFAULT_PORT = re.compile(r"^(http://.*):80$|^(https://.*):443$")


class Access:
    def __init__(self, address: str, hosts: Iterable[str] = (), origins: Iterable[str] = ()) -> None:
        """`address` is what the server listens on. The others are `--allow-host` and `--allow-origin`."""
        self._hosts = {address.lower(), *map(_parse_host, hosts)}
        self._origins = set(map(_parse_origin, origins))

    def objection(self, host: str, origin: str) -> str | None:
        """Why a request with these headers is refused, if it is. A header that was not sent is empty."""
        host = host.strip().lower()
        origin = origin.strip().lower()
        if host and not self._is_ours(host):
            return "the request's Host is not a name of this server: use its IP address, or start it with --allow-host"
        is_own_page = origin in (f"http://{host}", f"https://{host}")
        if origin and not is_own_page and origin not in self._origins:
            return "the request comes from a web page whose Origin is not allowed"
        return None

    def _is_ours(self, host: str) -> bool:
        """No web site can own an IP address as its name, a name under localhost, or one without a dot."""
        authority = _AUTHORITY.fullmatch(host)
        if not authority:
            return False
        name = authority["name"]
        if name is None:  # an IPv6 address
            return True
        return "." not in name or name.endswith(".localhost") or name.rstrip(".") in self._hosts or _is_address(name)


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def _parse_host(text: str) -> str:
    if not re.fullmatch(_NAME, text, re.ASCII):
        raise InputError(f"--allow-host takes one name with no scheme or port, such as recs.shop.example, not {text!r}")
    return text.lower().rstrip(".")


def _parse_origin(text: str) -> str:
    """As a browser writes it."""
    origin = text.lower().removesuffix("/")
    if not _ORIGIN.fullmatch(origin):
        raise InputError(f"--allow-origin takes a scheme and a host, such as https://shop.example, not {text!r}")
    return _DEFAULT_PORT.sub(r"\1\2", origin)
