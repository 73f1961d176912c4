"""A sparse item-to-item table of whole-number weights, so that the order of learning cannot change a sum.

Adding goes source by source: a source's weights are summed in one dense row, which stays in the processor's cache,
and only the sums meet the table.
"""

from typing import NamedTuple

import numpy as np

from nextclick.recommenders.counting.pair_runs import group_by_source
from nextclick.recommenders.interface import Ranking
from nextclick.recommenders.kernels.compiler import hot_kernel, kernel, view_kernel
from nextclick.recommenders.kernels.instructions import prefetch
from nextclick.recommenders.kernels.ranking import empty_ranking, item_key, write_best
from nextclick.recommenders.ragged import Ragged, grown

_CELL = np.dtype([("target", np.int32), ("weight", np.int64)])
_LOOK_AHEAD = 12  # how many runs ahead to prefetch
_SCAN_PER_SORT = 32  # items that can be scanned in the time that it takes to sort one


class _Groups(NamedTuple):
    """The runs of `sources[g]` are `runs[order[bounds[g] : bounds[g + 1]]]`."""

    runs: np.ndarray
    by_distance: np.ndarray
    order: np.ndarray
    sources: np.ndarray
    bounds: np.ndarray


class PairTable:
    """`rows` has a row of (target, weight) cells per source, sorted by target. No cell has a weight of zero."""

    def __init__(self, by_distance: np.ndarray) -> None:
        """`by_distance[d]` is the weight of a pair whose runs lie d apart."""
        self.rows = Ragged(_CELL)
        self._by_distance = by_distance.astype(np.int64)
        self._cursors = np.zeros(0, np.uint32)  # scratch, by source; all zeros between calls
        self._sums = np.zeros(0, np.int64)  # scratch, by target; all zeros between calls
        self._targets = np.zeros(0, np.uint32)  # scratch

    def add(self, runs: np.ndarray, n_sources: int, n_items: int) -> np.ndarray:
        """Adds the pairs of PAIR_RUNs, whose `times` must all have one sign. Returns the distinct sources."""
        rows = self.rows
        self._cursors = grown(self._cursors, n_sources)
        self._sums = grown(self._sums, n_items)
        self._targets = grown(self._targets, n_items + 1)
        order = np.empty(len(runs), np.uint32)
        groups = _Groups(runs, self._by_distance, order, *group_by_source(runs, self._cursors, order))
        missing = _add_to_cells(groups, rows.values, rows.spans, self._sums, self._targets)
        rows.reserve(groups.sources, n_sources, missing)
        _insert_cells(groups, missing, rows.values, rows.spans, self._sums, self._targets)
        return groups.sources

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
    low = 0
    span = len(row)
    while span > 1:
        half = span // 2
        low += half * (row[low + half]["target"] <= target)
        span -= half
    return low if span and row[low]["target"] == target else -1


@hot_kernel
def _sum_group(groups: _Groups, group: int, sums: np.ndarray, targets: np.ndarray) -> int:
    """Adds one source's weights into `sums`, by target. Writes its distinct targets, and returns their number."""
    runs = groups.runs
    order = groups.order
    n = np.uint64(0)
    for i in range(groups.bounds[group], groups.bounds[group + 1]):
        upcoming = np.int64(order[min(i + _LOOK_AHEAD, len(order) - 1)])
        for step in (-4, 0, 4):
            prefetch(runs, upcoming + step)
        place = np.int64(order[i])
        run = runs[place]
        for step in range(run["first"], run["end"]):
            target = np.uint32(runs[np.uint64(place + step)]["item"])
            weight = run["times"] * groups.by_distance[np.uint64(abs(step))]
            targets[n] = target
            n += np.uint64((sums[target] == 0) & (weight != 0))
            sums[target] += weight
    return np.int64(n)  # type: ignore[return-value]


@kernel
def _add_to_cells(
    groups: _Groups, cells: np.ndarray, spans: np.ndarray, sums: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Adds each pair's weight to its cell, if it has one, and drops the cells that come to zero.

    Returns, for each source, how many of its targets have no cell yet.
    """
    missing = np.zeros(len(groups.sources), np.int32)
    for group, source in enumerate(groups.sources):
        row = _row(cells, spans, source)
        first_zero = len(row)
        for target in targets[: _sum_group(groups, group, sums, targets)]:
            place = _find(row, target)
            if place >= 0:
                row[place]["weight"] += sums[target]
                if row[place]["weight"] == 0:
                    first_zero = min(first_zero, place)
            missing[group] += place < 0
            sums[target] = 0
        if first_zero < len(row):
            spans[source]["length"] = first_zero + _drop_zeros(row[first_zero:])
    return missing


@hot_kernel
def _drop_zeros(cells: np.ndarray) -> int:
    """Moves the cells that have a weight to the front, and counts them."""
    n = np.uint64(0)
    for cell in cells:
        target = cell["target"]
        weight = cell["weight"]
        cells[n]["target"] = target
        cells[n]["weight"] = weight
        n += np.uint64(weight != 0)
    return np.int64(n)  # type: ignore[return-value]


@hot_kernel
def _keep_missing(row: np.ndarray, targets: np.ndarray, sums: np.ndarray) -> None:
    """Moves the targets that have no cell to the front, and clears the sums of the others."""
    n = 0
    for target in targets:
        if _find(row, target) < 0:
            targets[n] = target
            n += 1
        else:
            sums[target] = 0


@kernel
def _sort_targets(targets: np.ndarray, sums: np.ndarray) -> None:
    """Sorts the targets, which are the items with a non-zero sum. If they are many, a scan of `sums` is quicker."""
    if len(targets) * _SCAN_PER_SORT < len(sums):
        targets.sort()
        return
    n = 0
    item = 0
    while n < len(targets):
        targets[n] = item
        n += sums[item] != 0
        item += 1


@hot_kernel
def _merge(row: np.ndarray, targets: np.ndarray, sums: np.ndarray) -> None:
    """Merges sorted targets into a row whose last cells are free. It works from the back, so each cell moves once."""
    old = len(row) - len(targets)
    for i in range(len(targets) - 1, -1, -1):
        while old and row[old - 1]["target"] > targets[i]:
            old -= 1
            row[old + i + 1] = row[old]
        row[old + i]["target"] = targets[i]
        row[old + i]["weight"] = sums[targets[i]]
        sums[targets[i]] = 0


@kernel
def _insert_cells(
    groups: _Groups, missing: np.ndarray, cells: np.ndarray, spans: np.ndarray, sums: np.ndarray, targets: np.ndarray
) -> None:
    """Makes the missing cells. Summing a second time is cheaper than holding every sum while room is made."""
    for group, source in enumerate(groups.sources):
        if missing[group]:
            _keep_missing(_row(cells, spans, source), targets[: _sum_group(groups, group, sums, targets)], sums)
            _sort_targets(targets[: missing[group]], sums)
            spans[source]["length"] += missing[group]
            _merge(_row(cells, spans, source), targets[: missing[group]], sums)


@kernel
def _rank_rows(
    cells: np.ndarray, spans: np.ndarray, sources: np.ndarray, scale: np.ndarray, items: np.ndarray, scores: np.ndarray
) -> None:
    for i in range(len(sources)):
        row = _row(cells, spans, sources[i])
        keys = np.empty(len(row), np.int64)
        for place, cell in enumerate(row):
            keys[place] = item_key(cell["weight"] * (scale[cell["target"]] if len(scale) else 1.0), cell["target"])
        write_best(keys, items[i], scores[i])
