"""What the API's functions return."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from html import escape
from itertools import takewhile
from pathlib import Path
from typing import Generic, TypeVar

import polars as pl

from nextclick.simulator.runs.predictions import PREDICTIONS_FILE
from nextclick.simulator.runs.summary import Summary

Details = TypeVar("Details")


def _whole_table() -> pl.Config:
    return pl.Config(
        tbl_rows=60,
        tbl_cols=-1,
        tbl_width_chars=-1,
        fmt_str_lengths=120,
        tbl_hide_dataframe_shape=True,
        float_precision=4,
    )


def _label_columns(table: pl.DataFrame) -> list[str]:
    """The first columns, up to the last text that comes before any fraction."""
    names = list(takewhile(lambda name: not table.schema[name].is_float(), table.columns))
    while names and table.schema[names[-1]] != pl.String:
        names.pop()
    return names


def _parts_within(table: pl.DataFrame, width: int) -> Iterator[str]:
    """Polars would fit a wide table by breaking its numbers. Each part repeats the rows' labels."""
    labels = _label_columns(table)
    shown: list[str] = []
    for name in table.columns[len(labels) :]:
        top_border = str(table[[*labels, *shown, name]]).partition("\n")[0]
        if shown and len(top_border) > width:
            yield str(table[labels + shown])
            shown = []
        shown.append(name)
    yield str(table[labels + shown])


@dataclass(frozen=True, repr=False, eq=False)
class Result(Generic[Details]):
    """Shows as its table and notes, in a notebook or when printed."""

    table: pl.DataFrame
    summary: Details
    """Everything that the command's `--json` prints."""
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        with _whole_table():
            return "\n".join([*_parts_within(self.table, shutil.get_terminal_size().columns), *self.notes])

    def _repr_html_(self) -> str:
        with _whole_table():
            return self.table._repr_html_() + "".join(f"<p>{escape(note)}</p>" for note in self.notes)


@dataclass(frozen=True, repr=False, eq=False)
class ReplayResult(Result[Summary]):
    folder: Path
    """The run folder. One that the caller did not name lasts as long as this object."""
    _owner: object = None
    """Holds a temporary folder, which is removed when this goes."""

    @cached_property
    def predictions(self) -> pl.DataFrame:
        """A row per graded list."""
        return pl.read_parquet(self.folder / PREDICTIONS_FILE, glob=False)
