"""A query's candidates, and the signals for each as the ranker reads them."""

from typing import NamedTuple

import numpy as np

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
def _write_levels(signals: np.ndarray, levels: np.ndarray) -> None:
    """Takes logarithms cheaply: a float's exponent and first four bits of mantissa are close to 16 * log2 of it."""
    for query in range(levels.shape[0]):
        for signal in range(levels.shape[1]):
            for column in range(levels.shape[2]):
                bits = np.float32(signals[signal, query, column] + np.float32(1)).view(np.int32)
                levels[query, signal, column] = min(np.int32((bits >> 19) - 127 * LEVELS_PER_DOUBLING), np.int32(255))
