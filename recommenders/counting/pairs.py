"""A sparse item-to-item table of whole-number weights, so that the order of learning cannot change a sum."""

from collections.abc import Iterator

import numpy as np

from nextclick.recommenders.interface import Ranking, Sessions
from nextclick.recommenders.kernels.compiler import hot_kernel, kernel, view_kernel
from nextclick.recommenders.kernels.ranking import ITEM_BITS, empty_ranking, item_key, write_best
from nextclick.recommenders.ragged import Ragged, grown

PAIR = np.dtype([("source", np.int32), ("target", np.int32), ("weight", np.int64)])
_CELL = np.dtype([("target", np.int32), ("weight", np.int64)])
_PAIRS_AT_ONCE = 4_000_000


def in_chunks(sessions: Sessions, pairs: np.ndarray) -> Iterator[tuple[Sessions, np.ndarray]]:
    """Groups of sessions, each with a PAIR buffer of bounded size, given the most pairs that each session can yield."""
    ends = np.cumsum(pairs)
    first, done = 0, 0
    while first < sessions.size:
        last = max(first + 1, int(np.searchsorted(ends, done + _PAIRS_AT_ONCE)))
        yield sessions.take(slice(first, last)), np.empty(ends[last - 1] - done, PAIR)
        first, done = last, ends[last - 1]


class PairTable:
    """`rows` has a row of (target, weight) cells per source item, sorted by target."""

    def __init__(self) -> None:
        self.rows = Ragged(_CELL)

    def add(self, pairs: np.ndarray, n_items: int) -> None:
        """Adds PAIR weights, which may be negative. The array is overwritten."""
        rows = self.rows
        rows.spans = grown(rows.spans, n_items)
        unknown = pairs[: _add_to_cells(rows.values, rows.spans, pairs)]
        order = np.argsort(unknown["source"].astype(np.int64) << ITEM_BITS | unknown["target"])
        new = _sum_equal_pairs(unknown, order)
        rows.reserve(new["source"].copy(), n_items)
        _insert_cells(rows.values, rows.spans, new)

    def best(self, sources: np.ndarray, k: int, scale: np.ndarray | None = None) -> Ranking:
        """Each source's k heaviest targets, after multiplying a weight by `scale[target]`."""
        distinct, rows = np.unique(sources, return_inverse=True)
        ranking = empty_ranking(len(distinct), k)
        _rank_rows(self.rows.values, self.rows.spans, distinct, np.ones(0) if scale is None else scale, *ranking)
        return Ranking(ranking.items[rows], ranking.scores[rows])


@view_kernel
def _row(cells: np.ndarray, spans: np.ndarray, source: int) -> np.ndarray:
    start, length = (spans[source]["start"], spans[source]["length"]) if 0 <= source < len(spans) else (0, 0)
    return cells[start : start + length]


@hot_kernel
def _find(row: np.ndarray, target: int) -> int:
    """The target's place in a row, or -1."""
    low, span = 0, len(row)
    while span > 1:
        half = span // 2
        low += half * (row[low + half]["target"] <= target)
        span -= half
    return low if span and row[low]["target"] == target else -1


@hot_kernel
def _add_to_cells(cells: np.ndarray, spans: np.ndarray, pairs: np.ndarray) -> int:
    """Adds the pairs that have a cell; moves the others to the front and counts them."""
    unknown = 0
    for i in range(len(pairs)):
        row = _row(cells, spans, pairs[i]["source"])
        place = _find(row, pairs[i]["target"])
        if place >= 0:
            row[place]["weight"] += pairs[i]["weight"]
        else:
            pairs[unknown] = pairs[i]
            unknown += 1
    return unknown


@kernel
def _sum_equal_pairs(pairs: np.ndarray, order: np.ndarray) -> np.ndarray:
    summed, n = np.empty_like(pairs), 0
    for i in order:
        if n and summed[n - 1]["source"] == pairs[i]["source"] and summed[n - 1]["target"] == pairs[i]["target"]:
            summed[n - 1]["weight"] += pairs[i]["weight"]
        else:
            summed[n] = pairs[i]
            n += 1
    return summed[:n]


@hot_kernel
def _insert_cells(cells: np.ndarray, spans: np.ndarray, pairs: np.ndarray) -> None:
    """Merges sorted new pairs into their rows from the back, so that each cell moves once."""
    end = len(pairs)
    while end:
        first, span = end - 1, spans[pairs[end - 1]["source"]]
        while first and pairs[first - 1]["source"] == pairs[first]["source"]:
            first -= 1
        old = span["start"] + span["length"]
        span["length"] += end - first
        for i in range(end - 1, first - 1, -1):
            while old > span["start"] and cells[old - 1]["target"] > pairs[i]["target"]:
                old -= 1
                cells[old + i - first + 1] = cells[old]
            cells[old + i - first]["target"] = pairs[i]["target"]
            cells[old + i - first]["weight"] = pairs[i]["weight"]
        end = first


@kernel
def _rank_rows(
    cells: np.ndarray, spans: np.ndarray, sources: np.ndarray, scale: np.ndarray, items: np.ndarray, scores: np.ndarray
) -> None:
    for i in range(len(sources)):
        row = _row(cells, spans, sources[i])
        keys, n = np.empty(len(row), np.int64), 0
        for cell in row:
            keys[n] = item_key(cell["weight"] * (scale[cell["target"]] if len(scale) else 1.0), cell["target"])
            n += cell["weight"] > 0
        write_best(keys[:n], items[i], scores[i])
