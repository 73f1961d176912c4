"""A query's candidates, and the signals for each as the ranker reads them."""

from typing import NamedTuple

import numpy as np

from nextclick.recommenders.interface import NO_ITEM
from nextclick.recommenders.kernels.compiler import hot_kernel

LEVELS_PER_DOUBLING = 16


class Shortlists(NamedTuple):
    candidates: np.ndarray  # int32[n, c], the session's own items first, padded with NO_ITEM
    levels: np.ndarray  # uint8[n, signals, c]: about 16 * log2(1 + signal)

    @classmethod
    def of(cls, candidates: np.ndarray, signals: np.ndarray) -> "Shortlists":
        """Compresses `signals`, a float32[signals, n, c] with no negative value, into levels."""
        levels = np.empty((len(candidates), len(signals), candidates.shape[1]), np.uint8)
        _write_levels(signals, levels)
        return cls(candidates, levels)

    def take(self, rows: np.ndarray | slice) -> "Shortlists":
        return Shortlists(self.candidates[rows], self.levels[rows])


@hot_kernel
def merge_candidates(
    own: np.ndarray, lists: tuple[np.ndarray, ...], trending: np.ndarray, taken: np.ndarray, candidates: np.ndarray
) -> None:
    """Fills each query's candidates: its own items, then the first of every list, the second of each, and so on.

    `candidates` starts as NO_ITEM. `taken` is all zeros, by item, with a last place for NO_ITEM.
    """
    size = candidates.shape[1]
    depth = 0
    for listed in lists:
        depth = max(depth, listed.shape[1])
    for query in range(len(candidates)):
        chosen = candidates[query]
        n = 0
        taken[NO_ITEM] = 1
        for item in own[query]:
            n = _append_if_new(chosen, n, item, taken)
        for place in range(depth):
            for listed in lists:
                if place < listed.shape[1]:
                    n = _append_if_new(chosen, n, listed[query, place], taken)
            # Trending items get every second turn, because they have nothing to do with the session.
            if place % 2 == 0 and place // 2 < len(trending):
                n = _append_if_new(chosen, n, trending[place // 2], taken)
            if n == size:
                break
        for item in trending:
            n = _append_if_new(chosen, n, item, taken)
        chosen[n:] = NO_ITEM
        for item in chosen:
            taken[item] = 0
    taken[NO_ITEM] = 0


@hot_kernel
def _append_if_new(chosen: np.ndarray, n: int, item: int, taken: np.ndarray) -> int:
    """Puts an item after the first n chosen, unless it is taken or they are full. Returns the new n."""
    if n == len(chosen):
        return n
    chosen[n] = item
    is_new = taken[item] == 0
    taken[item] = 1
    return n + is_new


@hot_kernel
def _write_levels(signals: np.ndarray, levels: np.ndarray) -> None:
    """Takes logarithms cheaply: a float's exponent and first four bits of mantissa are close to 16 * log2 of it."""
    for query in range(levels.shape[0]):
        for signal in range(levels.shape[1]):
            for column in range(levels.shape[2]):
                bits = np.float32(signals[signal, query, column] + np.float32(1)).view(np.int32)
                levels[query, signal, column] = min(np.int32((bits >> 19) - 127 * LEVELS_PER_DOUBLING), np.int32(255))
