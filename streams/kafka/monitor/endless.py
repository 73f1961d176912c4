"""Adds up the results of a run with no end, from its last snapshot on."""

from collections.abc import Callable
from contextlib import closing
from threading import Event

import msgspec

from nextclick.simulator.endless.totals import EndlessTotals
from nextclick.simulator.events.vocabulary import Vocabulary
from nextclick.streams.kafka.monitor.backlog import Backlog
from nextclick.streams.kafka.monitor.shard_health import ShardHealth
from nextclick.streams.kafka.protocol.ledger import Ledger
from nextclick.streams.kafka.protocol.records import (
    Hello,
    IngestStatus,
    ModelCard,
    ResultsRecord,
    ShardResult,
    SourceCounts,
)
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from nextclick.streams.kafka.run_state import RunState
from nextclick.streams.kafka.worker.admission import require_same_models
from nextclick.streams.monitoring.endless import EndlessBoard
from nextclick.streams.monitoring.ingest import IngestProbe, IngestReport


class EndlessMonitor:
    """It reads with kafka-python, since Faust as a client cannot start from a given offset."""

    def __init__(
        self,
        topics: RunTopics,
        state: RunState,
        own_models: list[ModelCard] | None,
        announce: Callable[[str], None] = lambda message: None,
    ) -> None:
        """It withholds the metrics until it has read every result that an earlier monitor can have exported.

        Without `own_models` it waits for a worker to say which they are.
        """
        header = state.header
        self._topic = topics.results
        self._state = state
        self._decode = topics.results_decoder(header)

        snapshot = state.load()
        if snapshot:
            models = msgspec.convert(snapshot["models"], list[ModelCard])
            require_same_models(own_models or models, models)
        else:
            models = own_models or topics.models(header, announce)
        self._models = models
        vocabulary = Vocabulary(**snapshot["vocabulary"]) if snapshot else topics.vocabulary(header)
        self.totals = EndlessTotals(header.plan, [card.name for card in models], vocabulary)
        self._ledger = Ledger(header, len(models), vocabulary.ids)
        self._offset = 0
        self.ingest_status = IngestStatus(sent=0.0, counts=SourceCounts(), behind=0)
        self._ingest = IngestProbe(header.source_topic or "")
        if snapshot:
            self.totals.restore(snapshot["totals"])
            self._ledger.restore(snapshot["ledger"])
            self._offset = snapshot["mark"]
            self._hear(msgspec.convert(snapshot["ingest"], IngestStatus))

        self._backlog = Backlog(topics.clicks, topics.clicks_decoder(header), self._ledger.marks)
        self.shard_health = ShardHealth(header, self._ledger.marks, self._backlog)
        self.board = EndlessBoard(f"Shadowing the topic {header.source_topic} as the run {topics.name}", self.totals)
        self.board.probes += [self._ingest, self.shard_health]
        self._written_before = topics.results.end()
        self.board.is_catching_up = self._offset < self._written_before

    def watch(self, stop: Event, check: Callable[[], None] = lambda: None) -> None:
        """Until `stop` is set or `check` raises."""
        with self._backlog, closing(self._topic.reader(self._offset)) as reader:
            while not stop.is_set():
                for offset, value in reader.poll(0.2):
                    self._handle(self._decode(offset, value))
                    self._offset = offset + 1
                self.board.is_catching_up = self._offset < self._written_before
                if not self.board.is_catching_up:
                    self._state.folder.publish(self.totals)
                if self._state.is_due(self._offset, self._ledger.marks.floor.time):
                    self._save()
                check()
        self._save()
        if not self.board.is_catching_up:
            self._state.folder.publish(self.totals, now=True)

    def _handle(self, record: ResultsRecord) -> None:
        match record:
            case IngestStatus():
                self._hear(record)
            case ShardResult():
                new = self._ledger.enter(record)
                self.totals.observe(new.step, new.latencies)
                self.board.observe(new.step, new.latencies)
                self.shard_health.hear(record)
            case Hello() if _digests(record.models) == _digests(self._models):
                self.shard_health.hear(record)

    def _hear(self, status: IngestStatus) -> None:
        """An ingest that has been taken over may still report its older counts."""
        counts = status.counts
        known = self.ingest_status.counts
        if counts.records >= known.records and counts.lost >= known.lost:
            self.ingest_status = status
            self._ingest.hear(IngestReport(status.sent, behind=status.behind, **msgspec.structs.asdict(counts)))

    def _save(self) -> None:
        vocabulary = self.totals.vocabulary
        snapshot = {
            "vocabulary": {"ids": vocabulary.ids.copy(), "history_clicks": vocabulary.history_clicks},
            "models": self._models,
            "totals": self.totals.state(),
            "ledger": self._ledger.state(),
            "ingest": self.ingest_status,
        }
        self._state.save(self._offset, snapshot)


def _digests(models: list[ModelCard]) -> list[tuple[str, str]]:
    return [(card.name, card.digest) for card in models]
