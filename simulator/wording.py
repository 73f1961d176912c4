"""Counts and users' values as they appear in one-line messages."""

from collections.abc import Sequence

LONGEST_VALUE = 50
LONGEST_LIST = 15


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}...")


def listing(values: Sequence[object]) -> str:
    return joined([quoted(value) for value in values[:LONGEST_LIST]], len(values))


def joined(parts: Sequence[str], total: int) -> str:
    """The first few of `total` parts."""
    shown = parts[:LONGEST_LIST]
    return ", ".join(shown) + (f" and {total - len(shown):,} more" if total > len(shown) else "")
