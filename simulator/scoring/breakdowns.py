"""Accuracy within groups of graded lists, each group with its own intervals."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from nextclick.simulator.events.times import DAY, HOUR, MINUTE, format_time
from nextclick.simulator.protocol.groups import BY_DAY, is_group_column
from nextclick.simulator.scoring.intervals import FEWEST_SESSIONS, Estimate, Sample, accuracy_of
from nextclick.simulator.scoring.metrics import ACCURACY
from nextclick.simulator.scoring.paired import Pairing

ROUND_DURATIONS = (
    *(minutes * MINUTE for minutes in (1, 5, 15, 30)),
    *(hours * HOUR for hours in (1, 2, 3, 6, 12)),
    *(days * DAY for days in (1, 2, 7, 30, 365)),
)
TOP_ITEMS = 10
BULK = 0.98
"""This share of the clicks sets any time scale, so that a few stragglers weeks later do not stretch it."""

_POSITIONS = {"1": 1, "2": 2, "3": 3, "4-5": 5, "6-10": 10, "11+": np.inf}  # each group's last
_MOST_PERIODS = 30


class Group(msgspec.Struct, frozen=True):
    breakdown: str
    """`day`, `visitor` or `by.COLUMN`, which are paired; or `position`, `repeat`, `popularity`, `time` or `item`."""
    name: str
    """A period is named by its start, and an item by its id."""
    lists: int
    sessions: int | None
    """None for a run with no end, which does not count them by group."""
    accuracy: dict[str, dict[str, Estimate]]
    """By model and then by metric."""
    differences: dict[str, dict[str, Estimate]] = {}
    """Likewise, in a paired breakdown: each model less the verdict's reference, which is left out."""
    lift: dict[str, dict[str, Estimate]] = {}
    """Likewise, if the reference is a baseline."""


class _Members(NamedTuple):
    breakdown: str
    name: str
    mask: np.ndarray


def break_down(targets: pl.DataFrame, ranks: dict[str, np.ndarray], k: int, tail_clicks: int) -> list[Group]:
    """`targets` has the columns of `predictions.parquet` that all models share, sorted by `session_start`."""
    if targets.is_empty():
        return []
    sessions = targets["session_start"].to_numpy()
    groups = []
    for breakdown, name, mask in _members(targets, tail_clicks):
        if len(rows := np.flatnonzero(mask)):
            sample = Sample(sessions[rows])
            accuracy = {model: accuracy_of(sample, its_ranks[rows], k) for model, its_ranks in ranks.items()}
            groups.append(Group(breakdown, name, len(rows), sample.n_sessions, accuracy))
    return groups


def is_paired(breakdown: str) -> bool:
    return breakdown == BY_DAY or is_group_column(breakdown)


def paired_groups(targets: pl.DataFrame, sample: Sample, pairing: Pairing) -> list[Group]:
    """By day, and by each column of groups that `targets` has. It has a row for each of the sample's lists."""
    days = (targets["time"].to_physical() // DAY).cast(pl.Date).alias(BY_DAY)
    groups = []
    for column in (days, *(column for column in targets if is_group_column(column.name))):
        members = column.to_frame("name").with_row_index("rows").group_by("name").agg("rows").sort("name")
        for name, rows in zip(members["name"].cast(pl.String), members["rows"], strict=True):
            groups.append(_paired_group(column.name, name, rows.to_numpy(), sample, pairing))
    return groups


def _paired_group(breakdown: str, name: str, rows: np.ndarray, sample: Sample, pairing: Pairing) -> Group:
    figures = pairing.on(sample, rows, ACCURACY)
    return Group(
        breakdown,
        name,
        lists=len(rows),
        sessions=Sample(sample.sessions[rows]).n_sessions,
        accuracy={model: its.accuracy for model, its in figures.items()},
        differences={model: its.differences for model, its in figures.items() if its.differences},
        lift={model: its.lift for model, its in figures.items() if its.lift},
    )


def _members(targets: pl.DataFrame, tail_clicks: int) -> Iterator[_Members]:
    positions = np.searchsorted(list(_POSITIONS.values()), targets["position"].to_numpy())
    for index, name in enumerate(_POSITIONS):
        yield _Members("position", name, positions == index)

    repeats = targets["repeat"].to_numpy()
    yield _Members("repeat", "new", ~repeats)
    yield _Members("repeat", "repeat", repeats)

    clicks = targets["target_clicks"].to_numpy()
    yield _Members("popularity", "head", clicks > tail_clicks)
    yield _Members("popularity", "tail", (clicks > 0) & (clicks <= tail_clicks))
    yield _Members("popularity", "unseen", clicks == 0)

    starts = _period_starts(targets["time"].to_physical().to_numpy())
    for start, count in zip(*np.unique(starts, return_counts=True), strict=True):
        if count >= max(FEWEST_SESSIONS, len(starts) / 1000):
            yield _Members("time", format_time(start), starts == start)

    counts = targets["target"].value_counts().sort("count", "target", descending=[True, False])
    for item in counts["target"].head(TOP_ITEMS):
        yield _Members("item", item, (targets["target"] == item).to_numpy())


def _period_starts(times: np.ndarray) -> np.ndarray:
    first, last = np.quantile(times, [1 - BULK, BULK])
    length = next((length for length in ROUND_DURATIONS if last - first <= length * _MOST_PERIODS), ROUND_DURATIONS[-1])
    return times - times % length
