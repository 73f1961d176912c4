"""How a click becomes an HTTP request."""

import re
from collections.abc import Callable, Sequence
from urllib.parse import quote, urlsplit

import msgspec

from nextclick.errors import InputError

_PLACEHOLDERS = ("session", "item", "items", "time")
_PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}")
_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([^\r\n\0]*)", re.ASCII)

Escape = Callable[[str], str]


class RequestTemplate:
    """A GET, or with a JSON body a POST. Ids are escaped for the place that they are put in."""

    def __init__(self, url: str, body: str | None = None, headers: Sequence[str] = (), called: str = "--url") -> None:
        """`called` is how errors refer to the URL."""
        try:
            parts = urlsplit(url)
            self.uses_tls = parts.scheme == "https"
            self.host = parts.hostname or ""
            self.port = parts.port or (443 if self.uses_tls else 80)
            self.host.encode("idna")  # as every connection will
        except ValueError as error:
            raise InputError(f"{called} is not a URL: {error}") from None
        if parts.scheme not in ("http", "https") or not self.host or re.search(r"[{\s]", parts.netloc):
            raise InputError(f"{called} starts with http:// or https:// and a host, which has no placeholder")
        if "@" in parts.netloc:
            raise InputError(f"{called} cannot hold a password: give --header 'Authorization: ...'")
        self.label = f"{parts.scheme}://{parts.netloc}{parts.path}"
        """Without the query, which may hold a key."""

        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        # Split on the placeholders, a text has their names at its odd places.
        self._target = _PLACEHOLDER.split(quote(target, safe="%/?&=:@!$'()*+,;[]{}"))
        self._body = None if body is None else _PLACEHOLDER.split(body)
        names = {*self._target[1::2], *(self._body or ())[1::2]}
        if unknown := names.difference(_PLACEHOLDERS):
            choices = ", ".join(f"{{{name}}}" for name in _PLACEHOLDERS)
            raise InputError(f"there is no placeholder {{{min(unknown)}}}; choose from {choices}")
        if not names & {"item", "items"}:
            raise InputError(f"{called} or --body needs the placeholder {{item}} or {{items}}")
        self.needs_prefix = "items" in names
        defaults = {"host": parts.netloc, "user-agent": "nextclick", "accept": "application/json"}
        fields = defaults | ({} if body is None else {"content-type": "application/json"}) | dict(map(_header, headers))
        self._headers = "".join(f"{name}: {value}\r\n" for name, value in fields.items())

    def render(self, session: str, prefix: Sequence[str], time: int) -> bytes:
        """The clicked item is the last of `prefix`."""
        target = _fill(self._target, session, prefix, time, _for_url, _list_for_url)
        if self._body is None:
            return f"GET {target} HTTP/1.1\r\n{self._headers}\r\n".encode()
        body = _fill(self._body, session, prefix, time, _for_json, _as_json).encode()
        return f"POST {target} HTTP/1.1\r\n{self._headers}content-length: {len(body)}\r\n\r\n".encode() + body


def _fill(
    pieces: list[str], session: str, prefix: Sequence[str], time: int, escape: Escape, join: Callable[..., str]
) -> str:
    filled = pieces.copy()
    for at in range(1, len(pieces), 2):
        match pieces[at]:
            case "session":
                filled[at] = escape(session)
            case "item":
                filled[at] = escape(prefix[-1])
            case "items":
                filled[at] = join(prefix)
            case "time":
                filled[at] = str(time)
    return "".join(filled)


def _for_url(text: str) -> str:
    return quote(text, safe="")


def _list_for_url(texts: Sequence[str]) -> str:
    return ",".join(map(_for_url, texts))


def _as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _for_json(text: str) -> str:
    """Without the quotes, so that the template decides between text and a number."""
    return _as_json(text)[1:-1]


def _header(line: str) -> tuple[str, str]:
    match = _HEADER.fullmatch(line)
    if not match:
        raise InputError("--header is one line, such as 'Name: value'")
    if match[1].lower() in ("content-length", "transfer-encoding"):
        raise InputError(f"--header cannot set {match[1]}")
    return match[1].lower(), match[2]
