"""Columns of ids and event types, as a number for each row and the text behind each number."""

from typing import NamedTuple

import numpy as np
import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.logs.numbering import encode
from nextclick.simulator.logs.tables.text import UNDECODABLE
from nextclick.simulator.logs.wording import quoted

MAX_ID_BYTES = 2048


class Labels(NamedTuple):
    numbers: np.ndarray  # int32[n]
    texts: pl.Series  # String, distinct; "" stands for a missing value

    def rows_with(self, texts: list[str]) -> np.ndarray:
        """A mask of the rows that have one of these texts."""
        wanted = self.texts.is_in(texts).to_numpy()
        return wanted[self.numbers] if wanted.any() else np.zeros(len(self.numbers), bool)


def read_labels(column: pl.Series) -> Labels:
    """Values as typed, less the spaces around them. Only the distinct ones are tidied."""
    numbers, distinct = encode(_exact(column))
    texts = distinct.cast(pl.String).rechunk()
    tidy = texts.fill_null("").str.strip_chars()
    if tidy.equals(texts):
        return Labels(numbers, texts)
    merged, texts = encode(tidy)
    return Labels(merged[numbers], texts)


def check_ids(ids: pl.Series, role: str) -> None:
    if len(long := ids.filter(ids.str.len_bytes() > MAX_ID_BYTES)):
        raise InputError(f"the {role} id {quoted(long[0])} is longer than the limit of {MAX_ID_BYTES:,} bytes")
    if UNDECODABLE in ids.str.join("").item():
        garbled = ids.filter(ids.str.contains(UNDECODABLE, literal=True))[0]
        raise InputError(f"the {role} id {quoted(garbled)} is not UTF-8 text: save the log as UTF-8")


def _exact(column: pl.Series) -> pl.Series:
    """As text or whole numbers. pandas turns a column of whole numbers into floats when one is missing."""
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise InputError(
            f"the {column.name} column holds {column.dtype}, not text or numbers: pass --{column.name}-col"
        )
    if column.dtype.is_float():
        column = column.fill_nan(None)
        exact_below = 2**53 if column.dtype == pl.Float64 else 2**24
        if (column.abs() >= exact_below).any():
            raise InputError(f"the {column.name} ids are floats too large to be exact: store them as text or integers")
        if (column == column.floor()).all():
            return column.cast(pl.Int64)
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    return column if column.dtype.is_integer() else column.cast(pl.String)
