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
    files, skipped = find_files(source) if isinstance(source, str | Path) else ([], [])
    parts, frames = [], []
    for file in files or [None]:
        with naming(str(file) if file and file != Path(str(source)) else None):
            if table := open_file(file, options) if file else _open_frame(source):
                columns, layout = choose_columns(table.names, options)
                frames.append(table.read(columns.by_role()))
                parts.append(Part(str(file), table, columns, layout, len(frames[-1])))
    if not any(part.size for part in parts):
        raise InputError("it has no rows")
    _check_alike(parts, frames)
    remarks = [f"Skipped {counted(len(skipped), 'other file')}: {listing([file.name for file in skipped])}."]
    return Rows(pl.concat(filter(len, frames), how="vertical_relaxed"), parts, remarks if skipped else [])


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


def _check_alike(parts: list[Part], frames: list[pl.DataFrame]) -> None:
    """Otherwise one file's visitors could pass for another's sessions, or its seconds for milliseconds."""
    kinds = {
        (
            *((role, plain(name)) for role, name in part.columns.by_role().items()),
            frame["time"].dtype.is_temporal(),
        ): part
        for part, frame in zip(parts, frames, strict=True)
        if part.size
    }
    if len(kinds) > 1:
        one, other, *_ = kinds.values()
        raise InputError(f"{one.name} and {other.name} have different columns: pick the files of one log with a glob")
