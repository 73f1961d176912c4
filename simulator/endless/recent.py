"""Accuracy over the last day of a run with no end, minute by minute."""

from threading import Lock
from typing import NamedTuple

import msgspec
import numpy as np

from nextclick.errors import InputError
from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.simulator.events.times import DAY, MINUTE
from nextclick.simulator.scoring.metrics import ACCURACY
from nextclick.simulator.scoring.ranks import rank_gains
from nextclick.simulator.scoring.steps import Step

FORMAT_VERSION = 1
KEPT_MINUTES = DAY // MINUTE
_NEVER = np.iinfo(np.int64).min


class Minutes(NamedTuple):
    """Consecutive minutes of event time, oldest first. The last is the current one."""

    ends: np.ndarray  # int64[minutes], in milliseconds
    lists: np.ndarray  # int64[minutes]: graded, per model
    sums: np.ndarray  # float64[minutes, models, metrics]: what the lists earned, in the order of ACCURACY

    def last(self, duration: int) -> "Minutes":
        return Minutes(*(column[-(duration // MINUTE) :] for column in self))

    def means(self) -> np.ndarray:
        """float64[models, metrics]; NaN if no list was graded."""
        return self.sums.sum(axis=0) / (self.lists.sum() or np.nan)

    def rolling(self, duration: int, fewest_lists: int) -> np.ndarray:
        """float64[minutes, models, metrics]: means over the `duration` up to each minute; NaN for too few lists."""
        lists = _rolling_sums(self.lists, duration // MINUTE)
        sums = _rolling_sums(self.sums, duration // MINUTE)
        return sums / np.where(lists >= fewest_lists, lists, np.nan)[:, None, None]


class _StoredMinutes(msgspec.Struct, frozen=True):
    format_version: int
    clock: int
    minutes: bytes
    lists: bytes
    sums: bytes


class RecentTallies:
    """A ring with a slot for each minute of a day. Shards may report in any order, and any thread may read."""

    def __init__(self, n_models: int, k: int, clock: int) -> None:
        gains = rank_gains(k)
        self._gains = np.column_stack([gains[metric] for metric in ACCURACY])
        self._lock = Lock()
        self._clock = clock
        self._minutes = np.full(KEPT_MINUTES, _NEVER)  # the minute since 1970 that each slot holds
        self._lists = np.zeros(KEPT_MINUTES, np.int64)
        self._sums = np.zeros((KEPT_MINUTES, n_models, len(ACCURACY)))

    def add(self, step: Step) -> None:
        with self._lock:
            self._clock = max(self._clock, step.progress.time)
            _tally(step.grades.clicks, step.grades.ranks, self._gains, self._minutes, self._lists, self._sums)

    def day(self) -> Minutes:
        """Up to the run's clock, or to the latest grade of a shard that is ahead of it."""
        with self._lock:
            current = max(self._clock // MINUTE, int(self._minutes.max()))
            minutes = np.arange(current - KEPT_MINUTES, current) + 1
            slots = minutes % KEPT_MINUTES
            is_held = self._minutes[slots] == minutes
            return Minutes(
                (minutes + 1) * MINUTE, self._lists[slots] * is_held, self._sums[slots] * is_held[:, None, None]
            )

    def state(self) -> bytes:
        """What `restore` takes after a restart."""
        with self._lock:
            arrays = (array.tobytes() for array in (self._minutes, self._lists, self._sums))
            return msgspec.msgpack.encode(_StoredMinutes(FORMAT_VERSION, int(self._clock), *arrays))

    def restore(self, state: bytes) -> None:
        try:
            stored = msgspec.msgpack.decode(state, type=_StoredMinutes)
            if stored.format_version != FORMAT_VERSION:
                raise ValueError(f"they have format {stored.format_version}, and this release reads {FORMAT_VERSION}")
            with self._lock:
                self._clock = stored.clock
                self._minutes[:] = np.frombuffer(stored.minutes, np.int64)
                self._lists[:] = np.frombuffer(stored.lists, np.int64)
                self._sums[:] = np.frombuffer(stored.sums).reshape(self._sums.shape)
        except (msgspec.DecodeError, ValueError) as error:
            raise InputError(f"cannot read the saved figures of the last day: {error}") from None


def _rolling_sums(values: np.ndarray, window: int) -> np.ndarray:
    so_far = values.cumsum(axis=0)
    return np.concatenate([so_far[:window], so_far[window:] - so_far[:-window]])


@hot_kernel
def _tally(
    clicks: np.ndarray, ranks: np.ndarray, gains: np.ndarray, minutes: np.ndarray, lists: np.ndarray, sums: np.ndarray
) -> None:
    for row in range(len(clicks)):
        minute = clicks[row].time // MINUTE
        slot = minute % len(minutes)
        if minute < minutes[slot]:  # from a shard that is over a day behind
            continue
        if minute > minutes[slot]:
            minutes[slot] = minute
            lists[slot] = 0
            sums[slot] = 0
        lists[slot] += 1
        for model in range(ranks.shape[1]):
            for metric in range(gains.shape[1]):
                sums[slot, model, metric] += gains[ranks[row, model], metric]
