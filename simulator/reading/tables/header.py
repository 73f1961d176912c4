"""Finding the separator and the column names in the first lines of a CSV file."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from nextclick.errors import InputError
from nextclick.simulator.reading.columns import REQUIRED_ROLES, count_roles
from nextclick.simulator.reading.layouts import LAYOUTS
from nextclick.simulator.reading.options import ReadOptions

SEPARATORS = {",": "CSV", "\t": "TSV", ";": "CSV with semicolons", "|": "CSV with bars"}
TITLE_LINES = 20
"""How far down the header may be."""

MAX_COLUMNS = 10_000

CountKnown = Callable[[list[str]], int]
"""Says how many of a line's fields are names that the header may have."""


class Header(NamedTuple):
    names: list[str]
    separator: str
    lines_before_rows: int
    is_implied: bool
    """The file has no header, so the names are a known layout's, or 1, 2, 3 and so on."""


def find_header(head: list[str], count_known: CountKnown) -> Header:
    line, separator = _likeliest_start(head, count_known)
    fields = split_line(head[line], separator)
    if not fields:
        raise InputError("its first lines are not rows of a table")
    if len(fields) == 1 and (other := _other_separator(fields[0])):
        raise InputError(
            f"its fields are separated by {other!r}, and only commas, tabs, semicolons and bars are read: "
            "replace it with one of those"
        )
    if len(fields) > MAX_COLUMNS:
        raise InputError(f"it has {len(fields):,} columns, and the limit is {MAX_COLUMNS:,}")
    if _is_data(fields):
        return Header(_implied_header(fields), separator, line, is_implied=True)
    return Header(fields, separator, line + 1, is_implied=False)


def _likeliest_start(head: list[str], count_known: CountKnown) -> tuple[int, str]:
    """The line and separator that give the most known names, or else the first line with three fields."""

    def merit(candidate: tuple[int, str]) -> tuple[int, int, int]:
        line, separator = candidate
        fields = split_line(head[line], separator)
        roles = count_known(fields)
        return roles if roles >= 2 and not _is_data(fields) else 0, min(sum(map(bool, fields)), 3), -line

    filled = [line for line, text in enumerate(head) if text.strip()][:TITLE_LINES]
    usual = max(((filled[0], separator) for separator in SEPARATORS), key=merit)
    if merit(usual)[0] >= len(REQUIRED_ROLES):
        return usual
    return max(((line, separator) for line in filled for separator in SEPARATORS), key=merit)


def split_line(line: str, separator: str) -> list[str]:
    try:
        return [field.strip() for field in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return []


def _other_separator(line: str) -> str | None:
    """The commonest run of signs or spaces that could part three fields, the longest first."""
    runs = Counter(re.findall(r"[^\w.\"'/-]+", line))
    return max((run for run in runs if runs[run] >= 2), key=lambda run: (len(run), runs[run]), default=None)


def _is_data(fields: list[str]) -> bool:
    """Every click has a number or a date for its time, and a header rarely has either."""
    has_time = any(re.match(r"[\d.]+$|\d+[-/.]\d+[-/.]\d", field) for field in fields)
    return has_time and count_roles(fields, ReadOptions()) < 2


def _implied_header(first_row: list[str]) -> list[str]:
    for layout in LAYOUTS:
        if layout.first_row and re.fullmatch(layout.first_row, ",".join(first_row)):
            return list(layout.header)
    return [str(number) for number in range(1, len(first_row) + 1)]
