"""Which shards are at work, as metrics."""

from collections.abc import Iterator
from time import time

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from nextclick.streams.kafka.protocol.records import FromWorker, Header, Hello
from nextclick.streams.kafka.protocol.shards import Marks, Shard

SILENCE_SECONDS = 20
"""An unfinished shard that has said nothing for so long is missing."""


class ShardHealth(Collector):
    """The shards expected are those of the worker that last said hello."""

    def __init__(self, header: Header, marks: Marks) -> None:
        self.shards: list[Shard] = []
        self._end_seq = header.end_seq
        self._marks = marks
        self._heard: dict[Shard, float] = {}

    def hear(self, record: FromWorker) -> None:
        self._heard[Shard(record.shard, record.shards)] = record.sent
        if isinstance(record, Hello):
            self.shards = Shard.all_of(record.shards)

    def unfinished(self) -> list[Shard]:
        return [shard for shard in self.shards if self._marks.of(shard).next_seq < self._end_seq]

    def missing(self) -> list[Shard]:
        return [shard for shard in self.unfinished() if time() - self._heard.get(shard, 0) > SILENCE_SECONDS]

    def collect(self) -> Iterator[Metric]:
        missing, reached = self.missing(), {shard: self._marks.of(shard).next_seq for shard in self.shards}
        up = GaugeMetricFamily("nextclick_shard_up", "1 if it has finished or spoke lately.", labels=["shard"])
        behind = GaugeMetricFamily("nextclick_shard_behind_clicks", "How far it trails the first.", labels=["shard"])
        for shard, seq in reached.items():
            up.add_metric([str(shard.index)], shard not in missing)
            behind.add_metric([str(shard.index)], max(reached.values()) - seq)
        yield from (up, behind)
        is_complete = self._marks.floor.next_seq >= self._end_seq
        yield GaugeMetricFamily("nextclick_run_complete", "1 once every click has been answered.", is_complete)
