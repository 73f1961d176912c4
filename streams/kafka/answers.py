"""Reads what a run's workers publish, for programs other than the monitor."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from nextclick.recommenders.interface import NO_ITEM
from nextclick.streams.kafka.client.connection import KafkaConnection
from nextclick.streams.kafka.client.topic import TopicReader
from nextclick.streams.kafka.protocol.ledger import Ledger, NewResults
from nextclick.streams.kafka.protocol.records import ShardResult
from nextclick.streams.kafka.protocol.run_topics import RunTopics


class Answer(NamedTuple):
    seq: int
    """The place in the log of the click that was answered."""
    session: str
    lists: dict[str, list[str]]
    """Item ids, best first, by model."""


class ResultReader:
    """From the run's first result, each click once. Waits until the run has begun and a worker has joined it."""

    def __init__(self, topics: RunTopics) -> None:
        header = topics.header()
        self.item_ids = topics.vocabulary(header).ids
        """By item number; it grows with the results."""
        self.models = [card.name for card in topics.models(header)]
        self.ledger = Ledger(header, len(self.models), self.item_ids)
        self._decode = topics.results_decoder(header)
        self._reader = TopicReader(topics.results)

    def poll(self, seconds: float) -> list[NewResults]:
        """Returns as soon as there are records."""
        records = (self._decode(*record) for record in self._reader.poll(seconds))
        return [self.ledger.enter(record) for record in records if isinstance(record, ShardResult)]

    def close(self) -> None:
        self._reader.close()


def read_answers(kafka: str, run: str, kafka_config: Path | None = None) -> Iterator[Answer]:
    """Every click's lists as they are published, until the run is complete. A session's come in order."""
    with closing(ResultReader(RunTopics(KafkaConnection.of(kafka, kafka_config), run))) as reader:
        ids = reader.item_ids
        while not reader.ledger.is_complete:
            for step, sessions, _ in reader.poll(1):
                for seq, session, lists in zip(step.asked.tolist(), sessions, step.lists.tolist(), strict=True):
                    named = ([ids[item] for item in items if item != NO_ITEM] for items in lists)
                    yield Answer(seq, session, dict(zip(reader.models, named, strict=True)))
