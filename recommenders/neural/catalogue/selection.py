"""Keeps each query's best items. Only one whose bound could put it among them is scored exactly."""

from typing import NamedTuple

import numpy as np

from nextclick.recommenders.kernels.compiler import compiled, hot_kernel, kernel
from nextclick.recommenders.kernels.instructions import LANES, lanes_between, lowest_bit
from nextclick.recommenders.kernels.ranking import score_of, select_largest, signed_item_key, write_best


class TileSearch(NamedTuple):
    """Some queries on their way through the catalogue."""

    queries: np.ndarray  # float32[n, units + 1]
    table: np.ndarray
    best: np.ndarray  # int64[n, k]: the keys of the best items so far, in any order
    counts: np.ndarray  # int64[n]: how many there are
    floors: np.ndarray  # float32[n]: the lowest of their scores, once there are k
    keys: np.ndarray  # scratch
    peaks: np.ndarray  # scratch


@kernel
def start_search(queries: np.ndarray, table: np.ndarray, k: int, tile_width: int) -> TileSearch:
    piles = LANES * (2 * k // LANES + 1)
    return TileSearch(
        queries,
        table,
        best=np.empty((len(queries), k), np.int64),
        counts=np.zeros(len(queries), np.int64),
        floors=np.full(len(queries), -np.inf, np.float32),
        keys=np.empty(piles + tile_width, np.int64),
        peaks=np.empty(piles, np.float32),
    )


@hot_kernel
def offer_tile(search: TileSearch, bounds: np.ndarray, items: np.ndarray) -> None:
    """Merges `items`, with their `bounds[query, item]`, into each query's best.

    A query that has no floor yet gets one from its most promising items.
    """
    for query in range(len(bounds)):
        offered_from = np.float32(np.inf)
        if search.floors[query] == -np.inf:
            offered_from = _reached_by(search.best.shape[1], bounds[query], search.peaks, search.keys)
            _offer(search, query, bounds[query], items, offered_from, np.float32(np.inf))
        if search.floors[query] < offered_from:
            _offer(search, query, bounds[query], items, search.floors[query], offered_from)


@hot_kernel
def _reached_by(k: int, values: np.ndarray, peaks: np.ndarray, keys: np.ndarray) -> np.float32:
    """A value that k or a few more reach: deal them into piles, and take the k-th highest of the piles' peaks."""
    peaks[:] = -np.inf
    for first in range(0, len(values), len(peaks)):
        dealt = values[first : first + len(peaks)]
        for pile in range(len(dealt)):
            peaks[pile] = dealt[pile] if dealt[pile] > peaks[pile] else peaks[pile]
    for pile, peak in enumerate(peaks):
        keys[pile] = signed_item_key(peak, pile)
    return _lowest_score(keys[: select_largest(keys[: len(peaks)], k)])


@hot_kernel
def _offer(
    search: TileSearch, query: int, bounds: np.ndarray, items: np.ndarray, low: np.float32, high: np.float32
) -> None:
    """Scores the items whose bounds lie from `low` to below `high`, and keeps the query's best."""
    keys = search.keys
    best = search.best[query]
    n = 0
    for first in range(0, len(bounds), LANES):
        lanes = lanes_between(bounds, first, low, high)
        while lanes:
            keys[n] = items[first + lowest_bit(lanes)]
            lanes &= lanes - 1
            n += 1
    if not n:
        return
    for i in range(n):
        keys[i] = signed_item_key(_dot(search.queries[query], search.table[keys[i]]), keys[i])
    for i in range(search.counts[query]):
        keys[n + i] = best[i]
    search.counts[query] = select_largest(keys[: n + search.counts[query]], len(best))
    for i in range(search.counts[query]):
        best[i] = keys[i]
    if search.counts[query] == len(best):
        search.floors[query] = _lowest_score(best)


@hot_kernel
def _lowest_score(keys: np.ndarray) -> np.float32:
    lowest = keys[0]
    for key in keys:
        lowest = min(lowest, key)
    return np.float32(score_of(lowest))


@compiled(_nrt=False, fastmath={"reassoc", "contract"})
def _dot(left: np.ndarray, right: np.ndarray) -> np.float32:
    total = np.float32(0)
    for place in range(len(left)):
        total += left[place] * right[place]
    return total


@hot_kernel
def write_lists(search: TileSearch, items: np.ndarray, scores: np.ndarray) -> None:
    for query in range(len(items)):
        if search.queries[query, :-1].any():
            write_best(search.best[query, : search.counts[query]], items[query], scores[query])
