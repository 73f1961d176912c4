"""The command as it is stored in a run folder, which is made to be sent on."""

import re
import shlex
from collections.abc import Sequence

_HIDDEN = "..."
_URL = re.compile(r"(https?://)(?:[^/?#]*@)?([^/?#]*).*", re.IGNORECASE | re.DOTALL)
_KEPT_OF_VALUE = {
    "--header": re.compile(r"[^:]*:"),  # its name
    "--body": re.compile(r"[\w .-]+=(?=[{\[])"),  # the service that it is for
}


def typed_command(arguments: Sequence[str]) -> str:
    """Without what may hold a key: a header's value, a request's body, and all of a URL but its host."""
    shown = []
    for before, argument in zip(["", *arguments], arguments, strict=False):
        flag, equals, value = argument.partition("=")
        if before in _KEPT_OF_VALUE:
            shown.append(_hidden(before, argument))
        elif equals and flag in _KEPT_OF_VALUE:
            shown.append(f"{flag}={_hidden(flag, value)}")
        else:
            shown.append(_URL.sub(rf"\1\2/{_HIDDEN}", argument))
    return shlex.join(["nextclick", *shown])


def _hidden(flag: str, value: str) -> str:
    kept = _KEPT_OF_VALUE[flag].match(value)
    return f"{kept[0] if kept else ''}{_HIDDEN}"
