"""The rows of a source, with a column for each role and values as they were found."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.logs.columns import choose_columns, plain
from nextclick.simulator.logs.layouts import Columns
from nextclick.simulator.logs.options import ReadOptions
from nextclick.simulator.logs.tables.files import find_files, open_file
from nextclick.simulator.logs.tables.frames import FrameTable, PandasTable
from nextclick.simulator.logs.tables.table import PLACE, Table
from nextclick.simulator.logs.wording import counted, listing

if TYPE_CHECKING:
    import pandas as pd

RawSource: TypeAlias = "str | Path | pl.DataFrame | pl.LazyFrame | pd.DataFrame"


class Part(NamedTuple):
    """One file or frame."""

    name: str
    table: Table
    columns: Columns
    layout: str | None
    size: int


class Rows(NamedTuple):
    frame: pl.DataFrame
    parts: list[Part]
    remarks: list[str]

    def locate(self, row: int) -> str:
        """Such as `line 12`, with the file's name if there are several."""
        part = self.parts[np.searchsorted(np.cumsum([part.size for part in self.parts]), row, "right")]
        return f"{part.table.unit} {self.frame[PLACE][row]}" + (f" of {part.name}" if len(self.parts) > 1 else "")


def read_rows(source: RawSource, options: ReadOptions) -> Rows:
    if not isinstance(source, str | Path):
        return _join([_read_part("the frame", _open_frame(source), options)], [])
    files, skipped = find_files(source)
    parts = []
    for file in files:
        with naming(None if file == Path(source) else str(file)):
            if table := open_file(file, options):
                parts.append(_read_part(str(file), table, options))
    remark = f"Skipped {counted(len(skipped), 'other file')}: {listing([file.name for file in skipped])}."
    return _join(parts, [remark] if skipped else [])


@contextmanager
def naming(source: str | None) -> Iterator[None]:
    """Turns whatever goes wrong into one line that starts with the source's name."""
    try:
        yield
    except (InputError, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
        if not isinstance(error, InputError):
            cause = f"it cannot be read ({cause})"
        raise InputError(f"{source}: {cause}" if source else cause) from None


def _open_frame(frame: RawSource) -> Table:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return FrameTable(frame.lazy(), "Polars frame")
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        return PandasTable(frame)
    raise InputError(f"a log is a path, or a Polars or pandas frame, not {type(frame).__name__}")


def _read_part(name: str, table: Table, options: ReadOptions) -> tuple[Part, pl.DataFrame]:
    columns, layout = choose_columns(table.names, options)
    frame = table.read(columns.by_role())
    return Part(name, table, columns, layout, len(frame)), frame


def _join(parts: list[tuple[Part, pl.DataFrame]], remarks: list[str]) -> Rows:
    """Files must be alike, or one file's visitors could pass for another's sessions."""
    parts = [(part, frame) for part, frame in parts if part.size]
    if not parts:
        raise InputError("it has no rows")
    kinds = {
        (frame["time"].dtype.is_temporal(), *frame.columns, *map(plain, part.columns.by_role().values())): part.name
        for part, frame in parts
    }
    if len(kinds) > 1:
        one, other, *_ = kinds.values()
        raise InputError(f"{one} and {other} have different columns: pick the files of one log with a glob")
    return Rows(pl.concat([frame for _, frame in parts], how="vertical_relaxed"), [part for part, _ in parts], remarks)
