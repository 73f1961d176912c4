"""Where the list is in a service's JSON answer."""

import re
from typing import Any

import msgspec

from nextclick.errors import InputError

_STEP = re.compile(r"\.([^.\[\]]+)|\[(\d{1,9}|\*)\]")
_IDS = list[str | int]


class ListPath:
    """Such as `$` for the whole answer, `items`, or `$.slots[0].products[*].id`."""

    def __init__(self, text: str) -> None:
        self.text = text
        steps = text[1:] if text.startswith("$") else text if text.startswith("[") else f".{text}"
        if _STEP.sub("", steps):
            raise InputError(f"--list-path {text!r} is not a path such as $, items or slots[0].products[*].id")
        self._steps = [key or (None if index == "*" else int(index)) for key, index in _STEP.findall(steps)]

    def read(self, answer: bytes) -> list[str | int] | None:
        """None unless the answer is JSON with a list of ids there."""
        try:
            return msgspec.convert(_follow(msgspec.json.decode(answer), self._steps), _IDS)
        except (ValueError, LookupError, TypeError, RecursionError, msgspec.MsgspecError):
            return None


def _follow(node: Any, steps: list[str | int | None]) -> Any:
    """None stands for every element."""
    for at, step in enumerate(steps):
        if step is None:
            return [_follow(element, steps[at + 1 :]) for element in msgspec.convert(node, list)]
        node = node[step]
    return node
