"""The rows of a source, a piece at a time, with a column for each role."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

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
from nextclick.simulator.reading.tables.table import PIECE_ROWS, PLACE, SourceTable
from nextclick.simulator.reading.timestamps import TimeFormat, recognise_times
from nextclick.simulator.stored import is_state_folder
from nextclick.simulator.wording import counted, listing, quoted

if TYPE_CHECKING:
    import pandas as pd

RawSource: TypeAlias = "str | Path | pl.DataFrame | pl.LazyFrame | pd.DataFrame"


FOUND_TIME = "\0found time"
"""The column that has a row's time as it was found."""


class Part(NamedTuple):
    """One file or frame that has rows."""

    name: str
    table: SourceTable
    columns: Columns
    layout: str | None
    places_before: int


class SourceRows:
    """Gives the rows in pieces, as often as it is asked. `PLACE` counts on from one file to the next."""

    def __init__(self, source: RawSource, options: ReadOptions) -> None:
        self.parts: list[Part] = []
        """Those that have been reached."""
        self.remarks: list[str] = []
        self.time_format: TimeFormat | None = None
        """Known from the first piece on."""
        self._options = options
        self._source = source
        self._files: list[Path] = []
        self._tables: list[tuple[Path | None, SourceTable]] = []
        if not isinstance(source, str | Path) or is_state_folder(source):
            self._tables.append((None, open_frame(source)))
            return
        self._files, skipped = find_files(source)
        for file in self._files:
            with self._naming(file):
                if table := open_file(file, options):
                    self._tables.append((file, table))
        if skipped:
            names = listing([file.name for file in skipped])
            self.remarks.append(f"Skipped {counted(len(skipped), 'other file')}: {names}.")

    def estimate_length(self) -> int:
        """About the last `PLACE`, or less."""
        return sum(table.estimate_length() for _, table in self._tables)

    def pieces(self) -> Iterator[pl.DataFrame]:
        """None is empty. `time` is in milliseconds, and the other values are as they were found."""
        for piece in self._joined_pieces():
            if self.time_format is None:
                later = islice(self._joined_pieces(), 1, None)
                self.time_format = recognise_times(chain([piece], later), self._options.time_format)
            times = self.time_format.read(piece)
            yield piece.drop("date", strict=False).rename({"time": FOUND_TIME}).with_columns(time=times)

    def locate(self, place: int) -> str:
        """Such as `line 12`, with the file's name if there are several."""
        part = next(part for part in reversed(self.parts) if part.places_before < place)
        return f"{part.table.unit} {place - part.places_before}" + (f" of {part.name}" if len(self.parts) > 1 else "")

    def _joined_pieces(self) -> Iterator[pl.DataFrame]:
        """Those of small files are joined, so that the times are recognised from many rows."""
        held: list[pl.DataFrame] = []
        n_rows = 0
        for piece in self._pieces_of_parts():
            held.append(piece)
            n_rows += len(piece)
            if 2 * n_rows >= PIECE_ROWS:
                yield pl.concat(held, how="diagonal_relaxed")
                held = []
                n_rows = 0
        if held:
            yield pl.concat(held, how="diagonal_relaxed")

    def _pieces_of_parts(self) -> Iterator[pl.DataFrame]:
        kinds: dict[tuple[object, ...], str] = {}
        last_place = 0
        for file, table in self._tables:
            if not last_place:  # the first file with rows answers for all
                guess_event = cache(partial(_guess_event, table, self._files))
            before = last_place
            for part, piece in self._pieces_of(file, table, guess_event, before):
                if not self.parts or self.parts[-1].places_before < before:
                    self.parts.append(part)
                kinds[_kind_of(part, piece)] = part.name
                if len(kinds) > 1:  # one file's visitors could pass for another's sessions
                    one, other = kinds.values()
                    raise InputError(f"{one} and {other} have different columns: pick the files of one log with a glob")
                last_place = before + piece[PLACE][-1]
                yield piece.with_columns(piece[PLACE].cast(pl.Int64) + before)
        if not last_place:
            raise InputError("it has no rows")

    def _pieces_of(
        self, file: Path | None, table: SourceTable, guess_event: Callable[[], str | None], places_before: int
    ) -> Iterator[tuple[Part, pl.DataFrame]]:
        """A file's folders give it further columns, with one value each. The table's own columns go first."""
        own = set(map(plain, table.names))
        constants = (
            {name: value for name, value in folder_columns(file).items() if plain(name) not in own} if file else {}
        )
        names = [*table.names, *constants]
        with self._naming(file):
            try:
                columns, layout = choose_columns(names, self._options, guess_event)
            except UnknownColumnsError as error:
                raise InputError(f"{error}{_advice_on_packed_fields(table)}") from None
            part = Part(str(file or "the frame"), table, columns, layout, places_before)
            roles = columns.by_role() | {BY + name: find_column(names, name, "--by") for name in self._options.by}
            added = {role: pl.lit(constants[name]) for role, name in roles.items() if name in constants}
            for piece in table.pieces({role: name for role, name in roles.items() if name not in constants}):
                if len(piece):
                    yield part, piece.with_columns(**added) if added else piece

    def _naming(self, file: Path | None) -> AbstractContextManager[None]:
        """The source's own name is added further up."""
        return naming(str(file) if file and file != Path(str(self._source)) else None)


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
        return FrameTable(frame.lazy(), "Polars frame", len(frame) if isinstance(frame, pl.DataFrame) else 0)
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        return PandasTable(frame)
    raise InputError(f"a log is a path, or a Polars or pandas frame, not {type(frame).__name__}")


def _guess_event(table: SourceTable, files: list[Path]) -> str | None:
    values = defaultdict(set)
    for file in files:
        for name, value in folder_columns(file).items():
            values[name].add(value)
    return column_of_events(values | table.first_values())


def _advice_on_packed_fields(table: SourceTable) -> str:
    for name, values in table.first_values().items():
        if any(re.match(r'\[?\{\s*"', value) for value in values):
            return f". If that is inside {quoted(name)}, which holds JSON as text, first export its fields as columns"
    return ""


def _kind_of(part: Part, frame: pl.DataFrame) -> tuple[object, ...]:
    """What the files of one log have in common. Some of them may lack the visitor, or what only outcomes need."""
    roles = part.columns._replace(visitor=None, price=None, basket=None, basket_price=None).by_role()
    return frame["time"].dtype.is_temporal(), *roles, *map(plain, roles.values())
