"""Accuracy over the whole of a run, in bounded memory."""

from threading import Lock
from typing import NamedTuple

import numpy as np

from nextclick.simulator.scoring.breakdowns import BULK
from nextclick.simulator.scoring.ranks import rank_gains
from nextclick.simulator.scoring.steps import Grades

SLICES = 256
ROLLING_SHARE = 0.1
"""A rolling figure covers this share of the clicks replayed so far."""

_NEVER = np.iinfo(np.int64).min
_SETTLING_LISTS = 200


class Curves(NamedTuple):
    times: np.ndarray  # int64[points], event time
    rolling: dict[str, np.ndarray]  # float64[models, points], by metric
    cumulative: dict[str, np.ndarray]


class AccuracyHistory:
    """Counts ranks in slices of equally many clicks, and merges neighbours when they run out.

    A grade's slice depends only on its `seq`, so shards may report in any order. Any thread may read.
    """

    def __init__(self, first_seq: int, n_models: int, k: int) -> None:
        self._first_seq = first_seq
        self._gains = rank_gains(k)
        self._lock = Lock()
        self._slice_clicks = 1
        self._ranks = np.zeros((SLICES, n_models, k + 1), np.int64)
        self._times = np.full(SLICES, _NEVER)  # of each slice's last graded click

    def add(self, grades: Grades) -> None:
        if not grades.size:
            return
        offsets = grades.clicks["seq"] - self._first_seq
        _, n_models, n_ranks = self._ranks.shape
        with self._lock:
            while offsets.max() >= SLICES * self._slice_clicks:
                self._merge_neighbours()
            slices = offsets // self._slice_clicks
            cells = (slices[:, None] * n_models + np.arange(n_models)) * n_ranks + grades.ranks
            np.add.at(self._ranks.ravel(), cells.ravel(), 1)
            np.maximum.at(self._times, slices, grades.clicks["time"].copy())  # far quicker on an aligned array

    def curves(self) -> Curves:
        """A point per slice. The noisy first few are left out, as are stragglers, which would squash the rest."""
        with self._lock:
            used = self._times != _NEVER
            times = self._times[used]
            so_far = self._ranks[used].cumsum(axis=0)
        window = max(1, round(len(times) * ROLLING_SHARE))
        lately = so_far.copy()
        lately[window:] -= so_far[:-window]
        lists = so_far[:, 0].sum(axis=1)
        shown = (lists >= min(_SETTLING_LISTS, lists.max(initial=0) // 4)) & ~_stragglers(times)
        return Curves(times[shown], self._means(lately[shown]), self._means(so_far[shown]))

    def _means(self, ranks: np.ndarray) -> dict[str, np.ndarray]:
        lists = ranks.sum(axis=2)
        return {metric: (np.einsum("smr,r->sm", ranks, gain) / lists).T for metric, gain in self._gains.items()}

    def _merge_neighbours(self) -> None:
        half = SLICES // 2
        self._ranks[:half] = self._ranks[::2] + self._ranks[1::2]
        self._ranks[half:] = 0
        self._times[:half] = np.maximum(self._times[::2], self._times[1::2])
        self._times[half:] = _NEVER
        self._slice_clicks *= 2


def _stragglers(times: np.ndarray) -> np.ndarray:
    if not len(times):
        return np.zeros(0, np.bool_)
    bulk_end = times[int(BULK * (len(times) - 1))]
    return times > bulk_end + (bulk_end - times[0]) // 4
