"""The rows of a source, with a column for each role and values as they were found."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.events.log import BY
from nextclick.simulator.reading.columns import (
    UnknownColumnsError,
    choose_columns,
    column_of_events,
    find_column,
    plain,
)
from nextclick.simulator.reading.layouts import Columns
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.state_folder import read_events
from nextclick.simulator.reading.tables.files import find_files, folder_columns, open_file
from nextclick.simulator.reading.tables.frames import FrameTable, PandasTable
from nextclick.simulator.reading.tables.table import PLACE, SourceTable
from nextclick.simulator.stored import is_state_folder
from nextclick.simulator.wording import counted, listing, quoted

if TYPE_CHECKING:
    import pandas as pd

RawSource: TypeAlias = "str | Path | pl.DataFrame | pl.LazyFrame | pd.DataFrame"


class Part(NamedTuple):
    """One file or frame."""

    name: str
    table: SourceTable
    columns: Columns
    layout: str | None
    size: int


class RawRows(NamedTuple):
    frame: pl.DataFrame
    parts: list[Part]
    remarks: list[str]

    def locate(self, row: int) -> str:
        """Such as `line 12`, with the file's name if there are several."""
        part = self.parts[np.searchsorted(np.cumsum([part.size for part in self.parts]), row, "right")]
        return f"{part.table.unit} {self.frame[PLACE][row]}" + (f" of {part.name}" if len(self.parts) > 1 else "")


def read_rows(source: RawSource, options: ReadOptions) -> RawRows:
    if not isinstance(source, str | Path) or is_state_folder(source):
        frame = open_frame(source)
        return _join([_read_part("the frame", frame, {}, options, partial(_guess_event, frame, []))], [])
    files, skipped = find_files(source)
    parts: list[tuple[Part, pl.DataFrame]] = []
    for file in files:
        with naming(None if file == Path(source) else str(file)):
            if table := open_file(file, options):
                if not any(part.size for part, _ in parts):  # the first file with rows answers for all
                    guess_event = cache(partial(_guess_event, table, files))
                parts.append(_read_part(str(file), table, folder_columns(file), options, guess_event))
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


def open_frame(frame: RawSource) -> SourceTable:
    if isinstance(frame, str | Path) and is_state_folder(frame):
        return FrameTable(read_events(Path(frame)).lazy(), "State folder")
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return FrameTable(frame.lazy(), "Polars frame")
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        return PandasTable(frame)
    raise InputError(f"a log is a path, or a Polars or pandas frame, not {type(frame).__name__}")


def _guess_event(table: SourceTable, files: list[Path]) -> str | None:
    values = defaultdict(set)
    for file in files:
        for name, value in folder_columns(file).items():
            values[name].add(value)
    return column_of_events(values | table.first_values())


def _read_part(
    name: str,
    table: SourceTable,
    constants: dict[str, str],
    options: ReadOptions,
    guess_event: Callable[[], str | None],
) -> tuple[Part, pl.DataFrame]:
    """`constants` are further columns with one value each. The table's own columns go first."""
    own = set(map(plain, table.names))
    constants = {column: value for column, value in constants.items() if plain(column) not in own}
    names = [*table.names, *constants]
    try:
        columns, layout = choose_columns(names, options, guess_event)
    except UnknownColumnsError as error:
        raise InputError(f"{error}{_advice_on_packed_fields(table)}") from None
    roles = columns.by_role() | {BY + column: find_column(names, column, "--by") for column in options.by}
    frame = table.read({role: column for role, column in roles.items() if column not in constants})
    frame = frame.with_columns(
        **{role: pl.lit(constants[column]) for role, column in roles.items() if column in constants}
    )
    return Part(name, table, columns, layout, len(frame)), frame


def _advice_on_packed_fields(table: SourceTable) -> str:
    for name, values in table.first_values().items():
        if any(re.match(r'\[?\{\s*"', value) for value in values):
            return f". If that is inside {quoted(name)}, which holds JSON as text, first export its fields as columns"
    return ""


def _join(parts: list[tuple[Part, pl.DataFrame]], remarks: list[str]) -> RawRows:
    """Files must be alike, or one file's visitors could pass for another's sessions."""
    parts = [(part, frame) for part, frame in parts if part.size]
    if not parts:
        raise InputError("it has no rows")
    kinds = {_kind_of(part, frame): part.name for part, frame in parts}
    if len(kinds) > 1:
        one, other, *_ = kinds.values()
        raise InputError(f"{one} and {other} have different columns: pick the files of one log with a glob")
    return RawRows(
        pl.concat([frame for _, frame in parts], how="diagonal_relaxed"), [part for part, _ in parts], remarks
    )


def _kind_of(part: Part, frame: pl.DataFrame) -> tuple[object, ...]:
    """What the files of one log have in common. Some of them may lack the visitor, or what only outcomes need."""
    roles = part.columns._replace(visitor=None, price=None, basket=None, basket_price=None).by_role()
    return frame["time"].dtype.is_temporal(), *roles, *map(plain, roles.values())
