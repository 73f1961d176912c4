"""What intervals need of a run with no end, in bounded memory.

A finite run keeps each list, and its jackknife leaves out one session at a time. Here sessions are dealt at random into
a fixed number of groups, and the jackknife leaves out one group at a time. That estimates the same variance.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.simulator.scoring.intervals import Sample

_GROUP_BITS = 10
N_GROUPS = 1 << _GROUP_BITS
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # times 2^64; multiplying by it spreads consecutive numbers evenly


def empty_rank_counts(n_models: int, k: int) -> np.ndarray:
    """int64[group, whether the target was a repeat, model, rank]."""
    return np.zeros((N_GROUPS, 2, n_models, k + 1), np.int64)


@hot_kernel
def group_of(session: int) -> int:
    return int((np.uint64(session) * _GOLDEN_RATIO) >> np.uint64(64 - _GROUP_BITS))


@hot_kernel
def count_ranks(clicks: np.ndarray, ranks: np.ndarray, rank_counts: np.ndarray) -> None:
    for row in range(len(clicks)):
        group = group_of(clicks[row]["session"])
        for model in range(ranks.shape[1]):
            rank_counts[group, np.int64(clicks[row]["repeat"]), model, ranks[row, model]] += 1


class CountedSample(Sample):
    """A sample in which each row stands for a number of lists."""

    def __init__(self, sessions: np.ndarray, counts: np.ndarray) -> None:
        super().__init__(sessions)
        self.counts = counts

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.add.reduceat(self.counts, self._starts)

    def take(self, rows: np.ndarray) -> "CountedSample":
        return CountedSample(self.sessions[rows], self.counts[rows])

    def total(self, values: np.ndarray) -> float:
        return float(values @ self.counts)

    def _totals(self, values: np.ndarray) -> np.ndarray:
        return super()._totals(values * self.counts)


class CountedLists(NamedTuple):
    sample: CountedSample
    ranks: dict[str, np.ndarray]  # by model, for each row of the sample
    repeats: np.ndarray  # bool, likewise

    @classmethod
    def of(cls, rank_counts: np.ndarray, models: list[str]) -> "CountedLists":
        """Lines up each model's lists by group, repeat and rank, and starts a row wherever any of those changes.

        A row thus pairs lists that were not made for one click. No figure can tell, since each is a function of the
        groups' sums.
        """
        n_ranks = rank_counts.shape[-1]
        ends = [rank_counts[:, :, model].cumsum() for model in range(len(models))]
        row_ends = np.setdiff1d(np.concatenate(ends), [0])
        cells = [its_ends.searchsorted(row_ends) for its_ends in ends]
        groups, repeats = np.divmod(cells[0] // n_ranks, 2)
        ranks = {name: its_cells % n_ranks for name, its_cells in zip(models, cells, strict=True)}
        return cls(CountedSample(groups, np.diff(row_ends, prepend=0)), ranks, repeats.astype(np.bool_))
