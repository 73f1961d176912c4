"""Rows that are in a log twice, as overlapping exports and retried deliveries leave them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from nextclick.simulator.events.log import Log
from nextclick.simulator.events.numbering import BLOCK
from nextclick.simulator.events.times import MINUTE

MIN_COPIED_CLICKS = 10
"""Under coarse times, so many different clicks in a row must all be there twice before chance is ruled out."""


class Duplicates(NamedTuple):
    copies: np.ndarray
    """The indexes of the clicks that are copies of an earlier one."""
    undecided: int
    """How many more equal an earlier click, at times too coarse to tell a copy from a second click."""


def find_duplicates(log: Log, details: Sequence[np.ndarray] = ()) -> Duplicates:
    """A copy has the session, item and time of another click, and its value in each of `details`, such as its kind."""
    suspects = find_suspects(log.times, log.sessions, log.items)
    if not len(suspects):
        return Duplicates(suspects, 0)
    columns = {"time": log.times, "visitor": log.sessions, "item": log.items}
    columns |= {f"detail {number}": values for number, values in enumerate(details)}
    clicks = pl.DataFrame({name: values[suspects] for name, values in columns.items()})
    is_alike = ~clicks.to_struct().is_first_distinct().to_numpy()
    if not is_alike.any() or _have_seconds(log.times):
        return Duplicates(suspects[is_alike], 0)
    copies = _in_copied_periods(pl.DataFrame(columns))
    return Duplicates(copies, int(is_alike.sum()) - len(copies))


def _have_seconds(times: np.ndarray) -> bool:
    """A few such times do not make up for a log of dates."""
    return bool(np.mean(times[:: len(times) // 10_000 + 1] % MINUTE != 0) >= 0.25)


def find_suspects(times: np.ndarray, sessions: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Of rows in time order, those that share a hash with another. Sorting hashes is far quicker than grouping rows."""
    ends = np.unique(np.searchsorted(times, times[BLOCK::BLOCK]))  # no block parts the rows of one time
    found = []
    for start, end in pairwise([0, *ends.tolist(), len(times)]):
        hashes = times[start:end] * 0x1E3779B97F4A7C15
        hashes += sessions[start:end].astype(np.int64) << 24
        hashes += items[start:end].astype(np.int64)
        hashes = (hashes * 0x1E3779B97F4A7C15 >> 32).astype(np.int32)
        ordered = np.sort(hashes)
        repeated = ordered[1:][ordered[1:] == ordered[:-1]]
        found.append(start + np.flatnonzero(np.isin(hashes, repeated)))
    return np.concatenate(found)


def _in_copied_periods(clicks: pl.DataFrame) -> np.ndarray:
    """The copies in a log whose times are whole minutes, hours or days.

    A visitor may well click an item twice in that long. But where every click of a period comes twice, or three
    times, the period itself has been exported that often.
    """
    counted = clicks.with_columns(
        count=pl.len().over(clicks.columns).cast(pl.Int64), nth=pl.int_range(pl.len()).over(clicks.columns)
    )
    counts = counted["count"].to_numpy()
    times = clicks["time"].to_numpy()
    starts = np.flatnonzero(np.diff(times, prepend=times[0] - 1))
    exports = np.repeat(np.gcd.reduceat(counts, starts), np.diff(starts, append=len(times)))
    is_extra = counted["nth"].to_numpy() >= counts // exports
    periods = np.cumsum(np.diff(exports > 1, prepend=False))
    originals = np.bincount(periods, weights=~is_extra)
    return np.flatnonzero(is_extra & (originals[periods] >= MIN_COPIED_CLICKS))
