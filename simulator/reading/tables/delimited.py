"""CSV and its relatives."""

import csv
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice, zip_longest

import polars as pl

from nextclick.simulator.reading.tables.header import SEPARATORS, CountKnown, find_header, split_line
from nextclick.simulator.reading.tables.table import BROKEN, PLACE
from nextclick.simulator.reading.tables.text import Text

BATCH_ROWS = 100_000

_FIRST, _BLANK, _ENDS_EMPTY = "first field", "blank", "last field is empty"


class DelimitedTable:
    unit = "line"

    def __init__(self, text: Text, head: list[str], count_known: CountKnown) -> None:
        self._text = text
        header = find_header(head, count_known)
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

    def read(self, columns: Mapping[str, str]) -> pl.DataFrame:
        fields = {role: self.names.index(name) for role, name in columns.items()}
        try:
            rows = self._read_quickly(fields)
        except pl.exceptions.ComputeError:
            rows = self._read_stray_quotes(fields)
        if rows[_ENDS_EMPTY].any():
            rows = self._mark_cut_off(rows.filter(~pl.col(_BLANK)))
        return rows.drop(_BLANK, _ENDS_EMPTY)

    def _read_quickly(self, fields: dict[str, int]) -> pl.DataFrame:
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
        table = rows.collect().with_row_index(PLACE, self._skipped + 1)
        self._text.check_length(len(table))
        if table[_BLANK].any():
            table = table.with_columns(pl.col(_BLANK) & (pl.col(_FIRST).str.strip_chars().fill_null("") == ""))
        return table.drop(_FIRST)

    def _read_stray_quotes(self, fields: dict[str, int]) -> pl.DataFrame:
        """Polars refuses a whole file for one `27" screen`, or for a last line that ends inside quotes."""
        flags = dict.fromkeys((BROKEN, _BLANK, _ENDS_EMPTY), pl.Boolean)
        schema = pl.Schema({PLACE: pl.UInt32, **flags, **dict.fromkeys(fields, pl.String)})
        rows, batches = self._rows(list(fields.values())), [pl.DataFrame(schema=schema)]
        while batch := list(islice(rows, BATCH_ROWS)):
            batches.append(pl.DataFrame(batch, schema, orient="row"))
        return pl.concat(batches)

    def _rows(self, used: list[int]) -> Iterator[tuple[object, ...]]:
        """For each record: its place, the three flags, and the fields that are used."""
        lines = self._text.lines().slice(self._skipped).select(pl.col("line") + "\n").collect().to_series()
        self._text.check_length(self._skipped + len(lines))
        records = csv.reader(lines, delimiter=self._separator, strict=True)
        width = len(self.names)
        while (done := records.line_num) < len(lines):
            try:
                fields = next(records)
            except csv.Error:
                for line in range(done, records.line_num):
                    yield self._skipped + line + 1, True, False, False, *[None] * len(used)
            else:
                fields += [""] * (width - len(fields))
                flags = any(fields[width:]), not "".join(fields).strip(), not fields[width - 1].strip()
                yield self._skipped + done + 1, *flags, *(fields[index] or None for index in used)

    def _mark_cut_off(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A last line with fewer fields than the one before. Parsed rows cannot show it: absent and empty are null."""
        if len(rows) < 2 or not rows[_ENDS_EMPTY][-1]:
            return rows
        (_, before), (place, last) = self._text.lines().with_row_index(PLACE, 1).tail(2).collect().rows()
        is_short = len(split_line(last, self._separator)) < len(self.names) <= len(split_line(before, self._separator))
        return rows.with_columns(pl.col(BROKEN) | (pl.col(PLACE) == place)) if is_short else rows
