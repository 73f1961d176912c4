"""Reads a long log without holding the rows that a replay has no use for.

It takes three passes. The first counts the clicks by hour, which places the cut. The second finds the ids whose older
rows matter. The third gives the rows, less the skipped ones, for which a few stand in:

- the first row of each item, so that items have the numbers that break ties, with the weight of all its rows;
- the first row of each session id and visitor that is replayed, so that they count as returning.

The stand-ins are cleaned like any other row, and lie too far back for a model to be shown them.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np
import polars as pl

from nextclick.simulator.events.log import HourlyClicks, Log
from nextclick.simulator.events.numbering import count_each, encode
from nextclick.simulator.events.times import HOUR
from nextclick.simulator.reading.gathering import WEIGHT, detached
from nextclick.simulator.reading.kinds import select_events
from nextclick.simulator.reading.labels import NULL_MARKERS, PLACEHOLDERS, Labels, read_labels
from nextclick.simulator.reading.memory import MemoryCheck
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.rows import SourceRows
from nextclick.simulator.reading.tables.table import BROKEN, PLACE
from nextclick.simulator.reading.timestamps import NO_TIME, are_plausible
from nextclick.simulator.reading.visitors import read_visitors

FEWEST_SKIPPED = 2_000_000
"""Fewer rows take too little memory to be worth the two further passes."""

_LEAD_IN = 6 * HOUR
"""All rows are held from so long before the kept days. Few sessions last that long, and those are held whole."""

_ROW = "\0row"
_TIME = pl.col("time")


class Needed(NamedTuple):
    """What a replay needs of a log. Times are in milliseconds."""

    kept_from: int
    """The sessions that end from this time on are needed whole."""
    replayed_from: int
    until: int
    gap: int
    test: Log | None
    """Further clicks that are replayed."""


Needs = Callable[[HourlyClicks], Needed]


class Skipping:
    def __init__(self, source: SourceRows, census: "_Census", needed: Needed) -> None:
        self._source = source
        self._needed = needed
        self.held_from = (needed.kept_from - max(_LEAD_IN, 2 * needed.gap)) // HOUR * HOUR
        self.hours = census.clicks.before(self.held_from)
        """Those whose rows are skipped."""
        is_outside = (census.rows.hours * HOUR < self.held_from) | (census.rows.hours * HOUR >= needed.until)
        self.n_skipped = int(census.rows.clicks[is_outside].sum())
        self.n_held = int(census.rows.clicks[~is_outside].sum())
        # A damaged row is held, wherever its time puts it, for the report to say what is wrong with it.
        is_intact = ~pl.col(BROKEN) & (_TIME // HOUR).is_between(*census.rows.hours[[0, -1]].tolist())
        self._is_outside = (is_intact & ~_TIME.is_between(self.held_from, needed.until, "left")).fill_null(False)

    @classmethod
    def of(cls, source: SourceRows, options: ReadOptions, needs: Needs, memory: MemoryCheck) -> "Skipping | None":
        """None if the log is to be read whole. Raises InputError if even the needed rows will not fit."""
        census = _take_census(source, options)
        if census is None:
            return None
        skipping = cls(source, census, needs(census.clicks))
        memory.check_kept(skipping.n_held)
        return skipping if skipping.n_skipped >= FEWEST_SKIPPED else None

    def pieces(self) -> Iterator[pl.DataFrame]:
        """`SourceRows.pieces` with a `WEIGHT`. The rows that are held from outside the needed time come last."""
        unbroken, replayed = self._ids_that_matter()
        whole_sessions = []
        firsts = {role: _FirstRows(role, self.held_from) for role in ("item", "session", "visitor")}
        n_rows = 0
        for piece in self._source.pieces():
            rows = piece.with_columns(
                pl.lit(1, pl.Int64).alias(WEIGHT), pl.int_range(n_rows, n_rows + len(piece)).alias(_ROW)
            )
            n_rows += len(piece)
            is_outside = rows.select(self._is_outside).to_series()
            if not is_outside.all():
                yield _detached(rows.filter(~is_outside).drop(_ROW))
            if is_outside.any():
                rows = rows.filter(is_outside)
                labels = _labels_of(rows)
                keys = {role: _keys(labels[role]) for role in _id_roles(rows)}
                is_whole = reduce(or_, (_has_key(labels[role], keys[role], unbroken) for role in keys))
                whole_sessions.append(_detached(rows.filter(is_whole)))
                firsts["item"].add(rows.with_columns(pl.Series(WEIGHT, ~is_whole, pl.Int64)), labels)
                for role in keys:
                    returning = rows.filter(_has_key(labels[role], keys[role], replayed))
                    firsts[role].add(returning.with_columns(pl.col(WEIGHT) * 0), _labels_of(returning))
        stand_ins = [its.rows() for its in firsts.values() if its.has_rows]
        held = pl.concat([*whole_sessions, *stand_ins], how="diagonal_relaxed")
        held = held.with_columns(pl.col(WEIGHT).sum().over(_ROW), pl.col(PLACE).min().over(_ROW)).unique(_ROW)
        yield held.sort(_ROW).drop(_ROW)

    def _ids_that_matter(self) -> tuple[pl.Series, pl.Series]:
        """As `_keys`: those that go without a pause from the skipped rows to the kept days, and the replayed."""
        needed = self._needed
        bridging = [pl.DataFrame(schema={"key": pl.UInt64, "time": pl.Int64})]
        replayed = []
        if needed.test is not None:
            replayed += [
                _keys(read_visitors(ids)) for ids in (needed.test.session_ids, needed.test.visitors) if ids is not None
            ]
        for piece in self._source.pieces():
            rows = piece.select("time", *_id_roles(piece))
            early = rows.filter(_TIME.is_between(self.held_from, needed.kept_from + needed.gap))
            late = rows.filter(_TIME.is_between(needed.replayed_from, needed.until, "left"))
            for role, ids in _labels_of(early).items():
                is_known = ~ids.rows_with(NULL_MARKERS + PLACEHOLDERS if role == "visitor" else NULL_MARKERS)
                bridging.append(early.select(key=_keys(ids).gather(ids.numbers), time=_TIME).filter(is_known))
            replayed += map(_keys, _labels_of(late).values())
        is_unbroken = (
            (_TIME.min() <= self.held_from + needed.gap)
            & (_TIME.max() >= needed.kept_from)
            & (_TIME.sort().diff().max() <= needed.gap)
        )
        spans = pl.concat(bridging).group_by("key").agg(is_unbroken.alias("is_unbroken"))
        return spans.filter("is_unbroken")["key"], pl.concat(replayed).unique()


class _Census(NamedTuple):
    rows: HourlyClicks
    """All that are not damaged."""
    clicks: HourlyClicks


def _take_census(source: SourceRows, options: ReadOptions) -> _Census | None:
    """None for a log that has no clicks, or whose times depend on its sessions' offsets."""
    tally = pl.DataFrame()
    for piece in source.pieces():
        if "offset" in piece:
            return None
        has_id = pl.any_horizontal(_is_given(piece[role]) for role in _id_roles(piece))
        has_item = _is_given(piece["item"])
        rows = piece.select(
            BROKEN, *(["event"] if "event" in piece else []), hour=_TIME // HOUR, has_ids=has_id & has_item
        )
        counted = rows.filter(~pl.col(BROKEN)).group_by(pl.all()).agg(pl.len().cast(pl.Int64))
        tally = _detached(pl.concat([tally, counted], how="diagonal_relaxed").group_by(rows.columns).sum())
    times = (tally["hour"] * HOUR).fill_null(NO_TIME).to_numpy()
    counts = tally["len"].to_numpy()
    is_intact = are_plausible(times, counts)
    events = read_labels(tally["event"]) if "event" in tally else None
    is_chosen = select_events(events, is_intact, source.parts[0].columns.event, options, counts).rows
    is_click = is_intact & is_chosen & tally["has_ids"].to_numpy()
    if not is_click.any():
        return None
    return _Census(*(HourlyClicks.summed(times[rows] // HOUR, counts[rows]) for rows in (is_intact, is_click)))


class _FirstRows:
    """Of each kind of row, the earliest, with the weight of them all and their first place.

    Rows of one kind have one value in a role's column, and are cleaned alike.
    """

    def __init__(self, role: str, held_from: int) -> None:
        self._role = role
        self._held_from = held_from
        self._firsts: list[pl.DataFrame] = []
        self._n_merged = 0

    @property
    def has_rows(self) -> bool:
        return self._n_merged > 0

    def add(self, rows: pl.DataFrame, labels: dict[str, Labels]) -> None:
        if len(rows):
            self._firsts.append(self._earliest(rows, labels))
        if sum(map(len, self._firsts)) > 3 * self._n_merged:
            self._firsts = [self.rows()]
            self._n_merged = len(self._firsts[0])

    def rows(self) -> pl.DataFrame:
        rows = pl.concat(self._firsts, how="diagonal_relaxed")
        return self._earliest(rows, _labels_of(rows))

    def _kinds(self, rows: pl.DataFrame, labels: dict[str, Labels]) -> np.ndarray:
        """Numbered from 0, with none left out."""
        features = [(rows["time"] >= self._held_from).to_numpy()]
        for role, its in labels.items():
            if role == "event":
                features.append(its.numbers)
            elif (is_odd := its.rows_with(NULL_MARKERS + PLACEHOLDERS)).any():
                features.append((its.numbers + 1) * is_odd)
        kinds = labels[self._role].numbers
        for feature in features:
            if feature.any():
                kinds, _ = encode(pl.Series(kinds.astype(np.int64) << 32 | feature))
        return kinds.astype(np.intp)

    def _earliest(self, rows: pl.DataFrame, labels: dict[str, Labels]) -> pl.DataFrame:
        numbers = self._kinds(rows, labels)
        size = int(numbers.max()) + 1
        times = rows["time"].to_numpy()
        earliest = np.flatnonzero(times == _least(numbers, size, times).take(numbers))
        weights = count_each(numbers, size, rows[WEIGHT].to_numpy())
        places = _least(numbers, size, rows[PLACE].to_numpy())
        firsts = rows[_least(numbers[earliest], size, earliest)]
        return _detached(firsts.with_columns(pl.Series(WEIGHT, weights), pl.Series(PLACE, places)))


def _least(numbers: np.ndarray, size: int, values: np.ndarray) -> np.ndarray:
    """int64[size]: of the values beside each number."""
    least = np.full(size, np.iinfo(np.int64).max)
    np.minimum.at(least, numbers, values)
    return least


def _id_roles(rows: pl.DataFrame) -> list[str]:
    """Cleaning may take the visitor for the session."""
    return [role for role in ("session", "visitor") if role in rows and not rows[role].dtype.is_nested()]


def _labels_of(rows: pl.DataFrame) -> dict[str, Labels]:
    roles = [role for role in ("item", "event") if role in rows] + _id_roles(rows)
    return {role: (read_visitors if role == "visitor" else read_labels)(rows[role]) for role in roles}


def _keys(ids: Labels) -> pl.Series:
    """UInt64, by number: equal for the same id in any piece. Two ids that share one only get more rows held."""
    has_decimals = ids.texts.str.ends_with(".0").any()
    return (ids.texts.str.strip_suffix(".0") if has_decimals else ids.texts).hash()


def _has_key(ids: Labels, keys: pl.Series, wanted: pl.Series) -> np.ndarray:
    """A mask of the rows."""
    return keys.is_in(wanted.implode()).to_numpy().take(ids.numbers)


def _is_given(ids: pl.Series) -> pl.Series:
    """Nearly what cleaning will find, for a fraction of the work."""
    return ~ids.is_in(NULL_MARKERS).fill_null(True) if ids.dtype == pl.String else ids.is_not_null()


def _detached(rows: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([detached(column) for column in rows])
