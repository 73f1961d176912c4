"""Throughput, latency and lag over a run, or over its latest stretch, in bounded memory."""

import math
from itertools import pairwise
from threading import Lock
from typing import NamedTuple

import numpy as np

MOST_READINGS = 120
_FIRST_PERIOD = 0.5
_STALL_SECONDS = 2
_LATENCIES = np.geomspace(1e-5, 1e5, 473)  # buckets 5% apart: those of /metrics are too coarse to draw
_UPPER_BOUNDS = _LATENCIES[:-1]


class Pace(NamedTuple):
    """Over one period. Times are in seconds of the wall clock."""

    elapsed: float  # from the start of the first period to the end of this one
    clicks_per_second: float
    median_latency: float | None
    p99_latency: float | None
    lag: float  # at the period's end


class _Reading(NamedTuple):
    time: float
    latency_counts: np.ndarray  # since the first click
    lag: float


class PaceHistory:
    """Keeps readings of running totals, so dropping every other one merges periods exactly. Any thread may read."""

    def __init__(self, span: float = math.inf) -> None:
        """Periods that ended more than `span` seconds ago are forgotten."""
        self._span = span
        self._lock = Lock()
        self._period = _FIRST_PERIOD
        self._latency_counts = np.zeros(len(_LATENCIES), np.int64)
        self._latest_time = 0.0
        self._latest_lag = 0.0
        self._readings: list[_Reading] = []

    def add(self, now: float, latencies: np.ndarray) -> None:
        """`latencies` is not empty."""
        with self._lock:
            if not self._readings:
                self._readings.append(self._reading()._replace(time=now - float(latencies.min())))
            np.add.at(self._latency_counts, _UPPER_BOUNDS.searchsorted(latencies), 1)
            self._latest_time = now
            self._latest_lag = float(latencies[-1])
            if now - self._readings[-1].time >= self._period:
                self._keep_reading()

    def periods(self, now: float | None = None, lag: float = 0.0) -> list[Pace]:
        """With `now` and the `lag` at that time, a stall shows as a last period for as long as it lasts."""
        with self._lock:
            if not self._readings:
                return []
            first, *others = self._readings
            last = self._reading()
            readings = [first, *(its for its in others if last.time - its.time >= self._period / 2), last]
        if now is not None and now - last.time > _STALL_SECONDS:
            readings.append(last._replace(time=now, lag=lag))
        return [_pace_between(start, end, first.time) for start, end in pairwise(readings)]

    def overall(self) -> Pace | None:
        with self._lock:
            if not self._readings:
                return None
            return _pace_between(self._readings[0], self._reading(), self._readings[0].time)

    def _reading(self) -> _Reading:
        return _Reading(self._latest_time, self._latency_counts.copy(), self._latest_lag)

    def _keep_reading(self) -> None:
        self._readings.append(self._reading())
        while self._latest_time - self._readings[1].time > self._span:
            del self._readings[0]
        if len(self._readings) > MOST_READINGS:
            self._readings = self._readings[::2]
            self._period *= 2


def _pace_between(start: _Reading, end: _Reading, origin: float) -> Pace:
    up_to = (end.latency_counts - start.latency_counts).cumsum()
    clicks = int(up_to[-1])
    seconds = end.time - start.time
    median, p99 = _LATENCIES[up_to.searchsorted([0.5 * clicks, 0.99 * clicks])].tolist() if clicks else (None, None)
    return Pace(end.time - origin, clicks / seconds if seconds > 0 else 0.0, median, p99, end.lag)
