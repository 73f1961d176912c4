"""Columns of ids and event types, as a number for each row and the text behind each number."""

from typing import NamedTuple

import numpy as np
import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.events.numbering import blocks, encode, look_up
from nextclick.simulator.reading.tables.text import UNDECODABLE
from nextclick.simulator.wording import quoted

MAX_ID_BYTES = 2048


def _in_any_case(*words: str) -> tuple[str, ...]:
    return tuple({spelling for word in words for spelling in (word, word.lower(), word.upper(), word.title())})


NULL_MARKERS = (
    *("", r"\N", r"\\N", "NaN", "nan", "nil", "<NA>", "#N/A", "[object Object]", "__HIVE_DEFAULT_PARTITION__"),
    *_in_any_case("null", "(null)", "<null>", "none", "(none)", "undefined", "n/a", "(not set)", "not set"),
)
"""What databases, trackers and programming languages write for a missing value."""

PLACEHOLDERS = (
    *("0", "-1", "-", "?", "NA", "00000000-0000-0000-0000-000000000000"),
    *_in_any_case("unknown", "anonymous", "guest", "missing", "<Other>"),
)
"""Values that stand for a missing id in some logs, and are a real id in others."""

_EXPORT_AGAIN = "export them again in full, as text"
_WHOLE_NUMBER = r"^(-?(?:0|[1-9]\d*))(?:\.0)?$"
_LIST = r"^\[.*[, ].*\]$"
_ROUNDED_NUMBER = r"^-?\d([.,]\d+)?[eE]\+[1-9]\d+$"


class Labels(NamedTuple):
    numbers: np.ndarray  # int32[n]
    texts: pl.Series  # String, distinct; "" stands for a null

    def rows_with(self, texts: list[str] | tuple[str, ...]) -> np.ndarray:
        """A mask of the rows that have one of these texts."""
        wanted = self.texts.is_in(list(texts)).to_numpy()
        return look_up(wanted, self.numbers) if wanted.any() else np.zeros(len(self.numbers), bool)

    def texts_of(self, rows: np.ndarray) -> list[str]:
        """The distinct texts of these rows."""
        return self.texts.gather(np.unique(self.numbers[rows])).sort().to_list()


def read_labels(column: pl.Series) -> Labels:
    """Values as typed, less the spaces around them. Only the distinct ones are tidied."""
    return tidy_labels(*encode(plain_values(column)))


def tidy_labels(numbers: np.ndarray, distinct: pl.Series, *, may_repeat: bool = False) -> Labels:
    """From each row's place among some `plain_values`. It overwrites `numbers`."""
    distinct = _exact(distinct)
    texts = distinct.cast(pl.String).rechunk()
    if not may_repeat and not texts.has_nulls() and (distinct.dtype.is_integer() or _are_tidy(texts)):
        return Labels(numbers, texts)
    tidy = texts.fill_null("")
    if not distinct.dtype.is_integer():
        tidy = _without_decimals(tidy.str.strip_chars())
    merged, texts = encode(tidy)
    return Labels(look_up(merged, numbers, out=numbers), texts)


def plain_values(column: pl.Series) -> pl.Series:
    """As numbers, bytes or text: the types that the pieces of a column can be joined in."""
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise InputError(f"the {column.name} column holds {column.dtype}, not text or numbers")
    is_plain = column.dtype.is_integer() or column.dtype.is_float() or column.dtype in (pl.Binary, pl.Null)
    return column if is_plain else column.cast(pl.String)


def check_ids(ids: pl.Series, role: str) -> None:
    """Refuses ids that are too long, or that lost their meaning on the way here."""
    n_lists = 0
    for block in (ids[rows] for rows in blocks(len(ids))):
        if len(long := block.filter(block.str.len_bytes() > MAX_ID_BYTES)):
            raise InputError(f"the {role} id {quoted(long[0])} is longer than the limit of {MAX_ID_BYTES:,} bytes")
        text = block.str.join("").item()  # a search of all at once spares nearly every log the slower ones
        if UNDECODABLE in text:
            garbled = block.filter(block.str.contains(UNDECODABLE, literal=True))[0]
            raise InputError(f"the {role} id {quoted(garbled)} is not UTF-8 text: save the log as UTF-8")
        if "+" in text and len(rounded := block.filter(block.str.contains(_ROUNDED_NUMBER))):
            raise InputError(f"a spreadsheet has rounded {role} ids such as {quoted(rounded[0])}: {_EXPORT_AGAIN}")
        if "[" in text:
            n_lists += int(block.str.contains(_LIST).sum())
    if 2 * n_lists > len(ids):
        raise InputError(
            f"its {role} ids are lists written as text, such as {quoted(ids.filter(ids.str.contains(_LIST))[0])}: "
            "export a row for each click, or keep the lists as lists in JSON Lines or Parquet"
        )
    if role == "item":  # long session ids are often times in microseconds, whose zeros are real
        _check_last_digits(ids)


def _check_last_digits(items: pl.Series) -> None:
    long = [id for id in items.head(500).to_list() if len(id) > 15 and id.isdigit()]
    if len(long) >= 10 and all(id.endswith("0") for id in long):
        raise InputError(
            f"its item ids of over 15 digits, such as {quoted(long[0])}, all end in 0, "
            f"so a spreadsheet or a float has rounded them: {_EXPORT_AGAIN}"
        )


def _are_tidy(texts: pl.Series) -> bool:
    """Spares most columns a copy of all their texts."""
    return not any(
        block.str.ends_with(".0").any() or (block.str.strip_chars().str.len_bytes() != block.str.len_bytes()).any()
        for block in (texts[rows] for rows in blocks(len(texts)))
    )


def _without_decimals(texts: pl.Series) -> pl.Series:
    """`7.0` is `7` in a column of whole numbers: pandas writes them so in each file that has a gap."""
    if not texts.str.ends_with(".0").any():
        return texts
    if (texts.str.contains(_WHOLE_NUMBER) | texts.is_in(NULL_MARKERS + PLACEHOLDERS)).sum() < 0.9 * len(texts):
        return texts
    return texts.str.replace(_WHOLE_NUMBER, "$1")


def _exact(column: pl.Series) -> pl.Series:
    """As text or whole numbers. pandas turns a column of whole numbers into floats when one is missing."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
        exact_below = 2**53 if column.dtype == pl.Float64 else 2**24
        if (column.abs() >= exact_below).any():
            raise InputError(f"the {column.name} ids are floats too large to be exact: store them as text or integers")
        if (column == column.floor()).all():
            return column.cast(pl.Int64)
    if column.dtype == pl.Binary:
        try:
            return column.cast(pl.String)
        except pl.exceptions.ComputeError:  # the ids are bytes, such as a UUID's sixteen
            return column.bin.encode("hex")
    return column if column.dtype.is_integer() else column.cast(pl.String)
