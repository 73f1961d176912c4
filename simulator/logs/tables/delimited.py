"""CSV and its relatives."""

import csv
import re
from collections.abc import Iterator, Mapping
from itertools import islice

import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.logs.columns import count_roles
from nextclick.simulator.logs.layouts import LAYOUTS
from nextclick.simulator.logs.options import ReadOptions
from nextclick.simulator.logs.tables.table import BROKEN, PLACE
from nextclick.simulator.logs.tables.text import Text

SEPARATORS = {",": "CSV", "\t": "TSV", ";": "CSV with semicolons", "|": "CSV with bars"}
TITLE_LINES = 20
"""How far down the header may be."""

MAX_COLUMNS = 10_000
BATCH_ROWS = 100_000


class DelimitedTable:
    unit = "line"

    def __init__(self, text: Text, head: list[str], options: ReadOptions) -> None:
        self._text = text
        self._skipped, self._separator = _find_header(head, options)
        first_line = head[self._skipped]
        self.format = SEPARATORS[self._separator]
        self.names = _split(first_line, self._separator)
        if len(self.names) > MAX_COLUMNS:
            raise InputError(f"it has {len(self.names):,} columns, and the limit is {MAX_COLUMNS:,}")
        if not _is_data(self.names):
            self._skipped += 1
        else:
            self.format += " without a header"
            self.names = _implied_header(self.names)

    def read(self, columns: Mapping[str, str]) -> pl.DataFrame:
        # The first field tells a blank line from a damaged one, and the last a line that may be cut off.
        width = len(self.names)
        used = sorted({0, width - 1, *map(self.names.index, columns.values())})
        try:
            rows = self._read_quickly(used)
        except pl.exceptions.ComputeError:
            rows = self._read_stray_quotes(used)
        if rows[str(width - 1)].has_nulls():
            rows = self._mark_cut_off(_without_blank_lines(rows))
        return rows.select(PLACE, BROKEN, **{role: str(self.names.index(name)) for role, name in columns.items()})

    def _read_quickly(self, used: list[int]) -> pl.DataFrame:
        # Asking for a field beyond the last finds rows that are too long. It also makes Polars split every line to
        # its end: where it skips the rest of a line, a stray quote there swallows the next rows without an error.
        fields = [str(index) for index in range(len(self.names) + 1)]
        rows = self._text.scan(fields, separator=self._separator, skip_lines=self._skipped)
        too_long = pl.col(fields[-1]).is_not_null().alias(BROKEN)
        return rows.select(too_long, *map(str, used)).collect().with_row_index(PLACE, self._skipped + 1)

    def _read_stray_quotes(self, used: list[int]) -> pl.DataFrame:
        """Polars refuses a whole file for one `27" screen`, or for a last line that ends inside quotes."""
        schema = pl.Schema({PLACE: pl.UInt32(), BROKEN: pl.Boolean()} | {str(index): pl.String() for index in used})
        rows, batches = self._rows(used), [pl.DataFrame(schema=schema)]
        while batch := list(islice(rows, BATCH_ROWS)):
            batches.append(pl.DataFrame(batch, schema, orient="row"))
        return pl.concat(batches)

    def _rows(self, used: list[int]) -> Iterator[tuple[object, ...]]:
        lines = self._text.lines().slice(self._skipped).select(pl.col("line") + "\n").collect().to_series()
        records = csv.reader(lines, delimiter=self._separator, strict=True)
        while (done := records.line_num) < len(lines):
            try:
                fields = next(records)
            except csv.Error:
                for line in range(done, records.line_num):
                    yield self._skipped + line + 1, True, *[None] * len(used)
            else:
                values = (fields[index] or None if index < len(fields) else None for index in used)
                yield self._skipped + done + 1, any(fields[len(self.names) :]), *values

    def _mark_cut_off(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Polars gives null for an empty field and for an absent one, so the last line is looked at again."""
        if rows.is_empty() or rows[str(len(self.names) - 1)][-1] is not None:
            return rows
        last = self._text.lines().with_row_index(PLACE, 1).tail(1).collect()
        if last[PLACE].item() != rows[PLACE][-1] or len(_split(last["line"].item(), self._separator)) >= len(
            self.names
        ):
            return rows
        return rows.with_columns(pl.col(BROKEN) | (pl.col(PLACE) == last[PLACE].item()))


def _find_header(head: list[str], options: ReadOptions) -> tuple[int, str]:
    """The line and separator that give the most known names, or else the first of the widest lines."""

    def merit(candidate: tuple[int, str]) -> tuple[int, int, int]:
        line, separator = candidate
        fields = _split(head[line], separator)
        roles = count_roles(fields, options)
        return roles if roles >= 2 and not _is_data(fields) else 0, min(sum(map(bool, fields)), 3), -line

    filled = [line for line, text in enumerate(head) if text.strip()][:TITLE_LINES]
    return max(((line, separator) for line in filled for separator in SEPARATORS), key=merit)


def _split(line: str, separator: str) -> list[str]:
    try:
        return [field.strip() for field in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return [line]


def _is_data(fields: list[str]) -> bool:
    """Every click has a time, and no column is named like one."""
    return any(re.match(r"\d{6}|\d+[-/.]\d+[-/.]\d", field) for field in fields)


def _implied_header(first_row: list[str]) -> list[str]:
    for layout in LAYOUTS:
        if layout.first_row and re.fullmatch(layout.first_row, ",".join(first_row)):
            return list(layout.header)
    return [str(number) for number in range(1, len(first_row) + 1)]


def _without_blank_lines(rows: pl.DataFrame) -> pl.DataFrame:
    is_empty = pl.all_horizontal(pl.exclude(PLACE, BROKEN, "0").is_null())
    return rows.filter(pl.col(BROKEN) | ~is_empty | (pl.col("0").str.strip_chars().fill_null("") != ""))
