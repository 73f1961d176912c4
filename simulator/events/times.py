"""Instants and durations as users type and read them. Both are whole milliseconds inside."""

import re
from datetime import UTC, date, datetime, timedelta

from nextclick.errors import InputError

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

MAX_DAYS = 36_500
"""The longest that any duration may be."""

_UNITS = {"d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "ms": 1}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def parse_duration(value: str | timedelta) -> int:
    if isinstance(value, timedelta):
        return value // _MILLISECOND
    text = str(value).strip().lower()
    if text == "0":
        return 0
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?)\s*(ms|s|m|h|d)", text)
    if not match:
        raise InputError(f"{value!r} is not a duration: use a number and a unit, such as 500ms, 60s, 30m, 1h or 7d")
    duration = round(float(match[1]) * _UNITS[match[2]])
    if duration > MAX_DAYS * DAY:
        raise InputError(f"{value!r} is too long: a duration is at most 100 years")
    return duration


def format_duration(duration: int) -> str:
    """Writes a duration in the largest unit that divides it, so that `parse_duration` reads it back."""
    unit = next(unit for unit, length in _UNITS.items() if duration % length == 0)
    return f"{duration // _UNITS[unit]}{unit}"


def parse_time(value: str | date) -> int:
    """Reads an ISO 8601 time, which is in UTC unless it has an offset."""
    try:
        instant = datetime.fromisoformat(str(value).strip().upper())
    except ValueError:
        raise InputError(f"{value!r} is not an ISO 8601 time, such as 2014-04-06 or 2014-04-06T12:00:00Z") from None
    return (instant.replace(tzinfo=instant.tzinfo or UTC) - _EPOCH) // _MILLISECOND


def format_time(time: int) -> str:
    instant = _EPOCH + int(time) * _MILLISECOND
    return instant.isoformat(timespec="milliseconds" if time % SECOND else "seconds").replace("+00:00", "Z")
