"""Throughput, latency and lag over the whole of a run, in bounded memory."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

MOST_READINGS = 120
_FIRST_PERIOD = 0.5
_LATENCIES = np.geomspace(1e-5, 1e5, 473)  # buckets 5% apart: those of /metrics are too coarse to draw


class Pace(NamedTuple):
    """Over one period. Times are in seconds of the wall clock."""

    elapsed: float  # from the first step to the period's end
    clicks_per_second: float
    median_latency: float | None
    p99_latency: float | None
    lag: float  # at the period's end


class _Totals(NamedTuple):
    time: float
    latency_counts: np.ndarray
    lag: float


class PaceHistory:
    """Keeps readings of running totals, so dropping every other one merges periods exactly."""

    def __init__(self) -> None:
        self._period = _FIRST_PERIOD
        self._latest = _Totals(0.0, np.zeros(len(_LATENCIES), np.int64), 0.0)
        self._readings: list[_Totals] = []

    def add(self, now: float, latencies: np.ndarray) -> None:
        if not len(latencies):
            return
        if not self._readings:
            self._readings.append(self._latest._replace(time=now - float(latencies.min())))
        counts = np.bincount(np.searchsorted(_LATENCIES[:-1], latencies), minlength=len(_LATENCIES))
        self._latest = _Totals(now, self._latest.latency_counts + counts, float(latencies[-1]))
        if now - self._readings[-1].time >= self._period:
            self._readings.append(self._latest)
        if len(self._readings) > MOST_READINGS:
            self._readings, self._period = self._readings[::2], 2 * self._period

    def periods(self, now: float | None) -> list[Pace]:
        """The last ends with the latest step, or `now` if that is long ago, so that a stall shows while it lasts."""
        if not self._readings:
            return []
        first, *others = self._readings
        is_stalled = now is not None and now - self._latest.time > 4 * self._period
        last = self._latest._replace(time=now) if now and is_stalled else self._latest
        readings = [first, *(its for its in others if last.time - its.time >= self._period / 2), last]
        return [self._between(start, end) for start, end in pairwise(readings)]

    def overall(self) -> Pace | None:
        return self._between(self._readings[0], self._latest) if self._readings else None

    def _between(self, start: _Totals, end: _Totals) -> Pace:
        below = (end.latency_counts - start.latency_counts).cumsum()
        clicks, seconds = int(below[-1]), end.time - start.time
        median, p99 = _LATENCIES[below.searchsorted([0.5 * clicks, 0.99 * clicks])].tolist() if clicks else (None, None)
        return Pace(end.time - self._readings[0].time, clicks / seconds if seconds > 0 else 0.0, median, p99, end.lag)
