"""What the reader needs of any source."""

from collections.abc import Mapping
from typing import Protocol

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


class SourceTable(Protocol):
    format: str
    """In words, for the user."""
    unit: str
    """What `PLACE` counts: line or row."""
    names: list[str]

    def first_values(self) -> dict[str, set[str]]:
        """The texts that each column has in the first rows."""

    def read(self, columns: Mapping[str, str]) -> pl.DataFrame:
        """`PLACE`, `BROKEN`, and for each key the column that it names. Lists are expanded; blank lines are skipped."""
