"""A run's two topics, and what their first records say of it."""

from collections.abc import Callable, Iterator
from time import sleep

import numpy as np

from nextclick.errors import InputError
from nextclick.simulator.events.vocabulary import Vocabulary
from nextclick.simulator.protocol.sessions import FOREVER
from nextclick.streams.journal.envelope import Decoder
from nextclick.streams.journal.feed import Bookmark, EventFeed
from nextclick.streams.journal.records import JournalRecord
from nextclick.streams.kafka.client.connection import KafkaConnection, require_topic_name
from nextclick.streams.kafka.client.topic import Topic
from nextclick.streams.kafka.protocol.records import (
    ClicksRecord,
    Hello,
    HistoryItems,
    ModelCard,
    ResultsRecord,
    RunHeader,
    ShardResult,
)
from nextclick.streams.kafka.protocol.shards import Marks


class RunTopics:
    def __init__(self, connection: KafkaConnection, name: str) -> None:
        require_topic_name(name, "--run")
        self.connection = connection
        self.name = name
        self.clicks = Topic(connection, f"{name}.clicks")
        self.results = Topic(connection, f"{name}.results")

    def create(self, replication_factor: int | None, *, rehearse: bool = False) -> None:
        for topic in (self.results, self.clicks):
            self.connection.create_topic(topic.name, 1, replication_factor, rehearse=rehearse)

    def require_unused(self) -> None:
        for topic in (self.clicks, self.results):
            if topic.end():
                raise InputError(f"the topic {topic.name} already holds records: give --run another name")

    def clicks_decoder(self, header: RunHeader) -> Decoder:
        return Decoder(str(self.clicks), ClicksRecord, header.run_id)

    def results_decoder(self, header: RunHeader) -> Decoder:
        return Decoder(str(self.results), ResultsRecord, header.run_id)

    def feed(self, header: RunHeader, start: Bookmark | None = None) -> EventFeed:
        return EventFeed(self.clicks, self.clicks_decoder(header), start or header.first_bookmark)

    def header(self, announce: Callable[[str], None] = lambda message: None) -> RunHeader:
        """Waits until a producer has begun the run."""
        if not self.clicks.end():
            announce(f"Waiting for a producer to begin the run {self.name}.")
            while not self.clicks.end():
                sleep(0.5)
        (first,) = self.clicks.read(0, 1)
        return Decoder(str(self.clicks), RunHeader, None)(*first)

    def vocabulary(self, header: RunHeader) -> Vocabulary:
        """The history's items."""
        ids: list[str] = []
        decode = self.clicks_decoder(header)
        clicks = np.zeros(header.history_items, np.int64)
        for offset, value in self.clicks.read(1, FOREVER):
            record = decode(offset, value)
            if isinstance(record, JournalRecord):
                raise decode.refusal(offset, "comes before the last of the history's items")
            if isinstance(record, HistoryItems):  # a restarted producer writes them again
                places = slice(record.first_item, record.first_item + len(record.ids))
                ids[places] = record.ids
                clicks[places] = np.frombuffer(record.clicks, "<i8")
            if len(ids) == header.history_items:
                break
        return Vocabulary(ids, clicks)

    def models(self, header: RunHeader, announce: Callable[[str], None] = lambda message: None) -> list[ModelCard]:
        """Waits until a worker has joined the run."""
        if models := self.models_so_far(header):
            return models
        announce(f"Waiting for a worker to join the run {self.name}.")
        return self._first_models(header, FOREVER)

    def models_so_far(self, header: RunHeader) -> list[ModelCard]:
        """Empty if no worker has joined the run, or retention has deleted its hello."""
        end = self.results.end()
        return self._first_models(header, end) if end and not self.results.start() else []

    def _first_models(self, header: RunHeader, end: int) -> list[ModelCard]:
        decode = self.results_decoder(header)
        records = (decode(*record) for record in self.results.read(0, end))
        return next((record.models for record in records if isinstance(record, Hello)), [])

    def results_so_far(self, header: RunHeader) -> Iterator[ResultsRecord]:
        decode = self.results_decoder(header)
        return (decode(*record) for record in self.results.read(0, self.results.end()))

    def marks(self, header: RunHeader) -> Marks:
        marks = Marks(header.start)
        for record in self.results_so_far(header):
            if isinstance(record, ShardResult):
                marks.add(record)
        return marks
