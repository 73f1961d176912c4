"""What the reader needs of any source."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping

import polars as pl

# The NUL keeps these names apart from those of the user's columns.
PLACE = "\0place"
"""The column that says where a row stands in its source, counting from 1."""

BROKEN = "\0broken"
"""The column that marks a row whose fields cannot be trusted, such as a line that is cut off."""

POSITION = "\0position"
"""The column that says where an item stands in its list, where a row lists several under one time."""

FIRST_ROWS = 1000
"""How many rows are looked at to learn what a table's columns hold."""

PIECE_ROWS = 1 << 19
"""How many rows are held as they were found. A log's rows are made compact a piece at a time."""


class SourceTable(ABC):
    format: str
    """In words, for the user."""
    unit: str
    """What `PLACE` counts: line or row."""
    names: list[str]

    @abstractmethod
    def first_values(self) -> dict[str, set[str]]:
        """The texts that each column has in the first rows."""

    @abstractmethod
    def estimate_length(self) -> int:
        """In its `unit`, without reading it. Where that cannot be told, the figure is too low."""

    @abstractmethod
    def pieces(self, columns: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        """One or more, with `PLACE`, `BROKEN`, and for each key the column that it names.

        Lists are expanded; blank lines are skipped.
        """

    def read(self, columns: Mapping[str, str]) -> pl.DataFrame:
        """All the pieces as one."""
        return pl.concat(self.pieces(columns), how="diagonal_relaxed")


def pieces_of(rows: pl.LazyFrame, *, are_long: bool = False) -> Iterator[pl.DataFrame]:
    """At least one, so that a table without rows still shows its columns. A long row may be a whole session."""
    pieces = rows.collect_batches(chunk_size=PIECE_ROWS // 8 if are_long else PIECE_ROWS)
    first = next(pieces, None)
    yield pl.DataFrame(schema=rows.collect_schema()) if first is None else first
    del first
    yield from pieces
