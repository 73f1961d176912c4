"""CSV and its relatives: the header in a file's first lines, and the rows below it."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice, pairwise, zip_longest
from typing import NamedTuple

import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.reading.columns import REQUIRED_ROLES, count_roles
from nextclick.simulator.reading.layouts import LAYOUTS
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.tables.table import BROKEN, PLACE, SourceTable, pieces_of
from nextclick.simulator.reading.tables.text import Text

BATCH_ROWS = 100_000

_FIRST = "first field"
_BLANK = "blank"
_ENDS_EMPTY = "last field is empty"


SEPARATORS = {",": "CSV", "\t": "TSV", ";": "CSV with semicolons", "|": "CSV with bars"}
TITLE_LINES = 20
"""How far down the header may be."""

MAX_COLUMNS = 10_000

CountKnown = Callable[[list[str]], int]
"""Says how many of a line's fields are names that the header may have."""


class CsvHeader(NamedTuple):
    names: list[str]
    separator: str
    lines_before_rows: int
    is_implied: bool
    """The file has no header, so the names are a known layout's, or 1, 2, 3 and so on."""


class DelimitedTable(SourceTable):
    unit = "line"

    def __init__(self, text: Text, head: list[str], count_known: CountKnown) -> None:
        self._text = text
        header = _find_header(head, count_known)
        self.names = header.names
        self._separator = header.separator
        self._skipped = header.lines_before_rows
        self._first_lines = head[self._skipped :]
        self.format = SEPARATORS[header.separator] + (" without a header" if header.is_implied else "")

    def first_values(self) -> dict[str, set[str]]:
        rows: list[list[str]] = []
        with suppress(csv.Error):  # the rows before it are enough
            rows.extend(csv.reader(self._first_lines, delimiter=self._separator, skipinitialspace=True))
        return dict(zip(self.names, map(set, zip_longest(*rows, fillvalue="")), strict=False))

    def estimate_length(self) -> int:
        return self._text.estimate_lines()

    def pieces(self, columns: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        fields = {role: self.names.index(name) for role, name in columns.items()}
        for rows, following in pairwise(chain(self._records(fields), [None])):
            assert rows is not None
            filled = rows.filter(~pl.col(_BLANK)) if rows[_BLANK].any() else rows
            yield (self._mark_cut_off(filled) if following is None else filled).drop(_BLANK, _ENDS_EMPTY)

    def _records(self, fields: dict[str, int]) -> Iterator[pl.DataFrame]:
        done = 0
        try:
            for rows in self._read_quickly(fields):
                done += len(rows)
                yield rows
        except pl.exceptions.ComputeError:
            yield from self._read_stray_quotes(fields, done)

    def _read_quickly(self, fields: dict[str, int]) -> Iterator[pl.DataFrame]:
        # Every field is looked at, because in one that Polars skips, a stray quote swallows rows without an error.
        # A field beyond the last shows the rows that are too long.
        names = [str(index) for index in range(len(self.names) + 1)]
        rows = self._text.scan(names, separator=self._separator, skip_lines=self._skipped).select(
            pl.nth(-1).is_not_null().alias(BROKEN),
            pl.all_horizontal(pl.exclude("0").is_null()).alias(_BLANK),
            pl.nth(-2).is_null().alias(_ENDS_EMPTY),
            pl.nth(0).alias(_FIRST),
            **{role: pl.nth(index) for role, index in fields.items()},
        )
        is_blank = pl.col(_BLANK) & (pl.col(_FIRST).str.strip_chars().fill_null("") == "")
        for piece in pieces_of(rows.with_row_index(PLACE, self._skipped + 1)):
            self._text.check_length(piece[PLACE][-1] - self._skipped if len(piece) else 0)
            yield (piece.with_columns(is_blank) if piece[_BLANK].any() else piece).drop(_FIRST)

    def _read_stray_quotes(self, fields: dict[str, int], done: int) -> Iterator[pl.DataFrame]:
        """The records after the first `done`. Polars gives up at one `27" screen`, or a last line cut inside quotes."""
        flags = dict.fromkeys((BROKEN, _BLANK, _ENDS_EMPTY), pl.Boolean)
        schema = pl.Schema({PLACE: pl.UInt32, **flags, **dict.fromkeys(fields, pl.String)})
        rows = islice(self._rows(list(fields.values())), done, None)
        yield pl.DataFrame(schema=schema)
        while batch := list(islice(rows, BATCH_ROWS)):
            yield pl.DataFrame(batch, schema, orient="row")

    def _lines(self) -> Iterator[str]:
        count = self._skipped
        for piece in pieces_of(self._text.lines().slice(self._skipped).select(pl.col("line") + "\n")):
            count += len(piece)
            self._text.check_length(count)
            yield from piece.to_series()

    def _rows(self, used: list[int]) -> Iterator[tuple[object, ...]]:
        """For each record: its place, the three flags, and the fields that are used."""
        records = csv.reader(self._lines(), delimiter=self._separator, strict=True)
        width = len(self.names)
        while True:
            done = records.line_num
            try:
                fields = next(records)
            except StopIteration:
                return
            except csv.Error:
                for line in range(done, records.line_num):
                    yield self._skipped + line + 1, True, False, False, *[None] * len(used)
            else:
                fields += [""] * (width - len(fields))
                flags = any(fields[width:]), not "".join(fields).strip(), not fields[width - 1].strip()
                yield self._skipped + done + 1, *flags, *(fields[index] or None for index in used)

    def _mark_cut_off(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A last line with fewer fields than the one before. Parsed rows cannot show it: absent and empty are null."""
        if not len(rows) or rows[PLACE][-1] < self._skipped + 2 or not rows[_ENDS_EMPTY][-1]:
            return rows
        (_, before), (place, last) = self._text.lines().with_row_index(PLACE, 1).tail(2).collect().rows()
        is_short = (
            len(_split_line(last, self._separator)) < len(self.names) <= len(_split_line(before, self._separator))
        )
        return rows.with_columns(pl.col(BROKEN) | (pl.col(PLACE) == place)) if is_short else rows


def _find_header(head: list[str], count_known: CountKnown) -> CsvHeader:
    line, separator = _likeliest_start(head, count_known)
    fields = _split_line(head[line], separator)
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
        return CsvHeader(_implied_header(fields), separator, line, is_implied=True)
    return CsvHeader(fields, separator, line + 1, is_implied=False)


def _likeliest_start(head: list[str], count_known: CountKnown) -> tuple[int, str]:
    """The line and separator that give the most known names, or else the first line with three fields."""

    def merit(candidate: tuple[int, str]) -> tuple[int, int, int]:
        line, separator = candidate
        fields = _split_line(head[line], separator)
        roles = count_known(fields)
        return roles if roles >= 2 and not _is_data(fields) else 0, min(sum(map(bool, fields)), 3), -line

    filled = [line for line, text in enumerate(head) if text.strip()][:TITLE_LINES]
    usual = max(((filled[0], separator) for separator in SEPARATORS), key=merit)
    if merit(usual)[0] >= len(REQUIRED_ROLES):
        return usual
    return max(((line, separator) for line in filled for separator in SEPARATORS), key=merit)


def _split_line(line: str, separator: str) -> list[str]:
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
