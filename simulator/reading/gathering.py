"""Gathers a log's pieces into compact columns, so that its rows are never all held as they were found."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import DTypeLike

from nextclick.simulator.events.numbering import IdNumbering
from nextclick.simulator.reading.labels import Labels, plain_values, tidy_labels
from nextclick.simulator.reading.memory import MemoryCheck
from nextclick.simulator.reading.rows import FOUND_TIME, SourceRows
from nextclick.simulator.reading.tables.table import PLACE
from nextclick.simulator.reading.timestamps import EARLIEST, LATEST, NO_TIME

WEIGHT = "\0weight"
"""The column that says how many rows a row stands for, where some are skipped."""

_LABELLED = ("session", "item", "event")
_EXAMPLES_PER_PIECE = 1000


class RawRows(NamedTuple):
    source: SourceRows
    labels: dict[str, Labels]
    """Of the session, the item and any event."""
    times: np.ndarray  # int64[n], NO_TIME where it is missing or unreadable
    frame: pl.DataFrame
    """The other columns, as they were found."""
    places: "Places"
    odd_times: dict[int, str]
    """By row, some of the times that may be unusable, as they were found."""

    @property
    def weights(self) -> np.ndarray | None:
        return self.frame[WEIGHT].to_numpy() if WEIGHT in self.frame else None

    def count(self, rows: np.ndarray | None = None) -> int:
        """How many of the source's rows those in this mask stand for, or all."""
        if (weights := self.weights) is not None:
            return int(weights.sum(where=True if rows is None else rows))
        return len(self.times) if rows is None else int(np.count_nonzero(rows))

    def locate(self, rows: np.ndarray) -> str:
        """Where the first of those in this mask is."""
        return self.source.locate(self.places.first_of(rows))


def gather_rows(source: SourceRows, pieces: Iterable[pl.DataFrame], memory: MemoryCheck) -> RawRows:
    labels: dict[str, _LabelColumn] = {}
    times = _Column(np.int64, memory.likely_rows)
    places = Places()
    others = []
    odd_times: dict[int, str] = {}
    with ThreadPoolExecutor(1) as pool:
        for piece in pieces:
            labels = labels or {role: _LabelColumn(memory.likely_rows) for role in _LABELLED if role in piece}
            numbering = pool.submit(labels["session"].extend, piece["session"])
            for role, column in islice(labels.items(), 1, None):
                column.extend(piece[role])
            odd_times |= _odd_times(piece, len(times.values))
            times.extend(piece["time"].fill_null(NO_TIME).to_numpy())
            places.extend(piece[PLACE].to_numpy())
            others.append(piece.drop(*labels, "time", FOUND_TIME, PLACE))
            numbering.result()
            memory.check(len(times.values), piece[PLACE][-1], labels["session"].text_bytes)
        found = dict(zip(labels, pool.map(_LabelColumn.finish, labels.values()), strict=True))
    return RawRows(source, found, times.values, pl.concat(others, how="diagonal_relaxed"), places, odd_times)


def detached(column: pl.Series) -> pl.Series:
    """Texts that are picked from a column keep all its bytes alive, until they are copied."""
    if column.dtype == pl.Binary:
        return column.bin.encode("hex").str.decode("hex")
    return column + "" if column.dtype == pl.String else column


class Places:
    """Each row's `PLACE`. Those of most pieces simply count up, and take no room."""

    def __init__(self) -> None:
        self._pieces: list[range | np.ndarray] = []

    def extend(self, places: np.ndarray) -> None:
        counts_up = bool((np.diff(places) == 1).all())
        self._pieces.append(range(places[0], places[-1] + 1) if counts_up else places.astype(np.uint32))

    def first_of(self, rows: np.ndarray) -> int:
        """The lowest place of the rows in this mask."""
        masks = np.split(rows, np.cumsum(list(map(len, self._pieces)))[:-1])
        return min(
            int(places[mask.argmax()] if isinstance(places, range) else places[mask].min())
            for places, mask in zip(self._pieces, masks, strict=True)
            if mask.any()
        )


class _Column:
    """An array that grows. Its spare room is never written to, so it takes no memory."""

    def __init__(self, dtype: DTypeLike, likely_length: int) -> None:
        self._room = np.empty(likely_length, dtype)
        self.values = self._room[:0]

    def extend(self, values: np.ndarray) -> None:
        start = len(self.values)
        end = start + len(values)
        if end > len(self._room):
            self._room = np.empty(end + start, self._room.dtype)
            self._room[:start] = self.values
        self._room[start:end] = values
        self.values = self._room[:end]


class _LabelColumn:
    def __init__(self, likely_length: int) -> None:
        self.text_bytes = 0
        """Of the distinct values."""
        self._numbering = IdNumbering()
        self._numbers = _Column(np.int32, likely_length)
        self._distinct: list[pl.DataFrame] = []

    def extend(self, column: pl.Series) -> None:
        numbers, new = self._numbering.add(plain_values(column))
        self._numbers.extend(numbers)
        self._distinct.append(detached(new).to_frame())
        if new.dtype == pl.String:
            self.text_bytes += int(new.str.len_bytes().sum())

    def finish(self) -> Labels:
        may_repeat = not self._numbering.has_one_type
        del self._numbering
        distinct = pl.concat(self._distinct, how="vertical_relaxed", rechunk=True).to_series()
        del self._distinct
        return tidy_labels(self._numbers.values, distinct, may_repeat=may_repeat)


def _odd_times(piece: pl.DataFrame, first_row: int) -> dict[int, str]:
    times = piece["time"].fill_null(NO_TIME).to_numpy()
    rows = np.flatnonzero((times < EARLIEST) | (times >= LATEST))[:_EXAMPLES_PER_PIECE]
    return dict(zip((rows + first_row).tolist(), piece[FOUND_TIME].gather(rows).cast(pl.String), strict=True))
