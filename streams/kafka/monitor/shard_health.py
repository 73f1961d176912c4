"""Which shards are at work, for the page and the metrics."""

from collections.abc import Iterator
from time import time

import numpy as np
from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from nextclick.streams.kafka.monitor.backlog import Backlog
from nextclick.streams.kafka.protocol.records import FromWorker, Hello, RunHeader, ShardResult
from nextclick.streams.kafka.protocol.shards import Marks, Shard
from nextclick.streams.monitoring.dashboard.view import format_seconds
from nextclick.streams.monitoring.probes import FRESH_SECONDS, Fault, Probe, patience

SILENCE_SECONDS = 20
"""An unfinished shard that has said nothing for so long is missing."""

_BROKER_SILENCE_SECONDS = 5


class ShardHealth(Probe):
    """The shards expected are those of the worker that last said hello."""

    def __init__(self, header: RunHeader, marks: Marks, backlog: Backlog) -> None:
        self.shards: list[Shard] = []
        self._end_seq = header.end_seq
        self._marks = marks
        self._backlog = backlog
        self._started = time()
        self._heard: dict[Shard, float] = {}
        self._latest_results: dict[Shard, ShardResult] = {}

    def hear(self, record: FromWorker) -> None:
        shard = Shard(record.shard, record.shards)
        self._heard[shard] = record.sent
        if isinstance(record, ShardResult):
            self._latest_results[shard] = record
        if isinstance(record, Hello):
            self.shards = Shard.all_of(record.shards)

    def heard_at(self, shard: Shard) -> float:
        """In seconds since 1970; 0 if it has said nothing."""
        return self._heard.get(shard, 0)

    def unfinished(self) -> list[Shard]:
        return [shard for shard in self.shards if self._marks.of(shard).next_seq < self._end_seq]

    def missing(self) -> list[Shard]:
        return [shard for shard in self.unfinished() if time() - self.heard_at(shard) > SILENCE_SECONDS]

    def lag(self) -> float:
        """The slowest shard's. While a shard works, its latest click stands for those that wait behind it."""
        results = [result for result in self._latest_results.copy().values() if time() - result.sent < FRESH_SECONDS]
        latencies = [float(latency) for result in results for latency in np.frombuffer(result.latencies, "<f4")[-1:]]
        silence = self._backlog.broker_silence()
        outage = silence if silence > _BROKER_SILENCE_SECONDS else 0.0  # any click since then is waiting, unseen
        return max([self._backlog.wait_seconds(), outage, *latencies])

    def faults(self) -> list[Fault]:
        """Without the broker every shard is silent, so none is blamed."""
        if (silence := self._backlog.broker_silence()) > _BROKER_SILENCE_SECONDS:
            sentence = f"Kafka at {self._backlog.servers} has not answered for {format_seconds(silence)}."
            return [Fault("broker", sentence, holds_in_catch_up=True)]
        causes = "its worker is dead, paused or starting, or a model hangs"
        return [
            Fault(str(shard), f"Nothing from {shard} for {format_seconds(self._silence_of(shard))}: {causes}.")
            for shard in self.unfinished()
            if self._silence_of(shard) > SILENCE_SECONDS or self._holds_up_the_run(shard)
        ]

    def collect(self) -> Iterator[Metric]:
        missing = self.missing()
        reached = {shard: self._marks.of(shard).next_seq for shard in self.shards}
        up = GaugeMetricFamily("nextclick_shard_up", "1 if it has finished or spoke lately.", labels=["shard"])
        behind = GaugeMetricFamily("nextclick_shard_behind_clicks", "How far it trails the first.", labels=["shard"])
        for shard, seq in reached.items():
            up.add_metric([str(shard.index)], shard not in missing)
            behind.add_metric([str(shard.index)], max(reached.values()) - seq)
        yield from (up, behind)
        is_complete = self._marks.floor.next_seq >= self._end_seq
        yield GaugeMetricFamily("nextclick_run_complete", "1 once every click has been answered.", is_complete)

    def _silence_of(self, shard: Shard) -> float:
        return time() - self._heard.get(shard, self._started)

    def _holds_up_the_run(self, shard: Shard) -> bool:
        """This shows sooner than silence alone, which is normal while no click waits."""
        latest = self._latest_results.get(shard)
        is_slowest = self._marks.of(shard).next_seq == self._marks.floor.next_seq
        waited = min(self._backlog.wait_seconds(), self._silence_of(shard))
        return is_slowest and waited > patience(sum(latest.seconds) if latest else 0.0)
