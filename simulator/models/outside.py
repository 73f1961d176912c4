"""MODEL strings for the user's own system: a service's URL, or `logged:file=...`."""

import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from nextclick.errors import InputError
from nextclick.simulator.reading.served.reader import ListFile

_URL = re.compile(r"https?://", re.IGNORECASE)
_LOGGED = "logged"
_NEXT_SETTING = re.compile(r",(?=\s*\w+=)")  # any other comma is part of a path or a time format


@dataclass(frozen=True)
class ServiceUrl:
    template: str = field(repr=False)

    @property
    def host(self) -> str:
        """With its port. It is the only part that is ever shown, since any other may hold a key."""
        try:
            return urlsplit(self.template).netloc.rpartition("@")[2]
        except ValueError:
            raise InputError("a service's URL has no valid host") from None


Outside = ServiceUrl | ListFile


def parse_outside(text: str) -> Outside | None:
    """None for any other MODEL."""
    if _URL.match(text):
        return ServiceUrl(text)
    kind, _, settings = text.partition(":")
    return _parse_list_file(settings) if kind.lower() == _LOGGED else None


def default_name(outside: Outside) -> str:
    return outside.host if isinstance(outside, ServiceUrl) else _LOGGED


def _parse_list_file(text: str) -> ListFile:
    settings: dict[str, str] = {}
    for setting in filter(None, _NEXT_SETTING.split(text)):
        key, _, value = (part.strip() for part in setting.partition("="))
        if key not in ListFile._fields or key in settings or not value:
            raise InputError(
                f"logged cannot take {setting!r}: give each of {', '.join(ListFile._fields)} once, as key=value"
            )
        settings[key] = value
    if "file" not in settings:
        raise InputError("logged needs the file of its lists, as in logged:file=served.jsonl")
    return ListFile(**settings)
