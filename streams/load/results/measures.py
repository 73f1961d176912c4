"""The figures of a run, or of a stretch of it."""

from typing import Any

import msgspec
import numpy as np
from hdrh.histogram import HdrHistogram

from nextclick.recommenders.interface import NO_ITEM
from nextclick.streams.load.results.responses import Responses
from nextclick.streams.load.traffic.workload import Workload

PERCENTILES = {"p50": 50, "p90": 90, "p95": 95, "p99": 99, "p99.9": 99.9, "max": 100}
_WINDOWS = 20
_MICROSECONDS = 1e6


class Measures(msgspec.Struct, frozen=True, kw_only=True):
    start: float
    seconds: float
    requests: int
    offered_rate: float
    throughput: float
    """Lists received per second."""
    errors: float
    """The share of requests that got no list."""
    in_time: float
    """The share that got one by the deadline."""
    latency_ms: dict[str, float]
    """From the planned send time. A request that got no list counts as having taken the whole timeout."""
    graded: int
    hr: float | None
    mrr: float | None
    """In time: a late or lost answer is a miss. None if nothing was graded."""
    hr_of_answered: float | None
    mrr_of_answered: float | None
    """Over the lists that came, however late. The gap to `hr` and `mrr` is what the load cost."""


class Gauge:
    """Computes the `Measures` of one run, whole or in windows. Times are in seconds."""

    def __init__(self, workload: Workload, responses: Responses, deadline: float, timeout: float) -> None:
        self._workload = workload
        self._responses = responses
        self._deadline = deadline
        self._timeout = timeout
        self._arrivals = np.sort((workload.due + responses.latencies)[np.isfinite(responses.latencies)])

    def whole(self, *, without_lag: bool = False) -> Measures:
        """`without_lag` gives the figures that a punctual generator would have got at best."""
        responses = self._responses
        seconds = self._workload.seconds
        latencies = responses.latencies - responses.lags if without_lag else responses.latencies
        finished = (self._workload.due + latencies).max(where=np.isfinite(latencies), initial=seconds)
        return self._measure(0, seconds, slice(None), latencies, len(self._arrivals) / finished)

    def windows(self) -> list[Measures]:
        """Equal stretches by planned send time, less those with no request."""
        edges = np.linspace(0, self._workload.seconds, _WINDOWS + 1)
        firsts = np.searchsorted(self._workload.due, edges)
        arrived = np.diff(np.searchsorted(self._arrivals, edges))
        width = float(edges[1])
        latencies = self._responses.latencies
        return [
            self._measure(float(edges[i]), width, slice(firsts[i], firsts[i + 1]), latencies, arrived[i] / width)
            for i in np.flatnonzero(np.diff(firsts))
        ]

    def histogram(self) -> str:
        """The whole run's latencies in microseconds, in HdrHistogram's compressed base64 encoding."""
        return self._histogram_of(self._responses.latencies).encode().decode()

    def _measure(self, start: float, seconds: float, rows: slice, latencies: np.ndarray, throughput: float) -> Measures:
        latencies = latencies[rows]
        ranks = self._responses.ranks[rows]
        answered = np.isfinite(latencies)
        in_time = latencies <= self._deadline
        graded = self._workload.targets[rows] != NO_ITEM
        hits = ranks > 0
        reciprocal_ranks = (ranks > 0) / np.maximum(ranks, 1)
        values = self._histogram_of(latencies).get_percentile_to_value_dict(PERCENTILES.values())
        return Measures(
            start=start,
            seconds=seconds,
            requests=len(latencies),
            offered_rate=len(latencies) / seconds,
            throughput=float(throughput),
            errors=float((~answered).mean()),
            in_time=float(in_time.mean()),
            latency_ms={name: min(values[at] / 1000, self._timeout * 1000) for name, at in PERCENTILES.items()},
            graded=int(graded.sum()),
            hr=_mean((hits & in_time)[graded]),
            mrr=_mean((reciprocal_ranks * in_time)[graded]),
            hr_of_answered=_mean(hits[graded & answered]),
            mrr_of_answered=_mean(reciprocal_ranks[graded & answered]),
        )

    def _histogram_of(self, latencies: np.ndarray) -> Any:
        histogram = HdrHistogram(1, round(2 * self._timeout * _MICROSECONDS), significant_figures=3)
        microseconds = np.ceil(np.minimum(latencies, self._timeout) * _MICROSECONDS).astype(np.int64)
        values, counts = np.unique(microseconds, return_counts=True)
        for value, count in zip(values.tolist(), counts.tolist(), strict=True):
            histogram.record_value(value, count)
        return histogram


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None
