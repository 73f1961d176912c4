"""A worker learns from every click, and makes and grades the lists of its own shard."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from time import time

import numpy as np

from nextclick.errors import InputError
from nextclick.simulator.models.bundle import Bundle
from nextclick.simulator.models.fitting import Resources, start_engine
from nextclick.simulator.models.named import NamedModel, name_models
from nextclick.simulator.protocol.history import History
from nextclick.simulator.scoring.graded_engine import GradedEngine
from nextclick.simulator.stored import State
from nextclick.streams.journal.batch import FRAME_BYTES, JournalBatch
from nextclick.streams.journal.catch_up import catch_up
from nextclick.streams.journal.envelope import MAX_RECORD_BYTES, seal
from nextclick.streams.journal.feed import EventFeed
from nextclick.streams.kafka.client.topic import TopicWriter
from nextclick.streams.kafka.protocol.item_table import item_table_of
from nextclick.streams.kafka.protocol.ledger import result_bytes_per_click, result_of
from nextclick.streams.kafka.protocol.records import FromWorker, Hello, RunHeader
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from nextclick.streams.kafka.protocol.shards import Shard
from nextclick.streams.kafka.worker.admission import card_of, history_for, load_bundles, require_same_models

HELLO_SECONDS = 5
"""An idle worker speaks this often, so that it can be told from a dead one."""


class ShardEngine:
    """Turns a feed's events into one shard's results."""

    def __init__(
        self,
        header: RunHeader,
        history: History,
        bundles: list[Bundle],
        shard: Shard,
        resources: Resources,
        engine_state: State | None = None,
    ) -> None:
        self.cards = [card_of(bundle) for bundle in bundles]
        self.answered = 0
        self._header = header
        self._run_id = header.run_id
        self._shard = shard
        self._last_spoke = time()
        k = header.plan.rules.k
        self._most_events = (MAX_RECORD_BYTES - FRAME_BYTES) // result_bytes_per_click(len(bundles), k)
        if not self._most_events:
            raise InputError(f"{len(bundles)} lists of {k} items are too much for one Kafka record")
        named_models = name_models([NamedModel(bundle.name, bundle) for bundle in bundles])
        self.engine: GradedEngine = start_engine(history, named_models, resources, engine_state).engine

    def answer_next(self, feed: EventFeed, writer: TopicWriter) -> bool:
        """Waits up to a second for events, and says whether there were any."""
        waiting = feed.peek(seconds=1)
        batch = feed.take(self._rows_that_fit(waiting.events.sessions), seconds=0) if waiting else None
        if batch is None:
            if time() - self._last_spoke > HELLO_SECONDS:
                self.say_hello(writer)
            return False
        if self._header.plan.outcomes and batch.end.seq == self._header.end_seq:
            batch = _with_the_rest(batch, feed, self._most_events)
        clicks = batch.events.clicks
        step = self.engine.step(batch.events, self._shard.owns(clicks.sessions))
        self._say(result_of(self._shard, clicks, batch.due, step), writer)
        self.answered += len(step.asked)
        return True

    def say_hello(self, writer: TopicWriter) -> None:
        self._say(Hello(shard=self._shard.index, shards=self._shard.count, sent=time(), models=self.cards), writer)

    def _rows_that_fit(self, sessions: list[str]) -> int:
        """Only the shard's own events take room in a result. So more workers make for no smaller records."""
        most = self._most_events
        candidates = sessions[: most * self._shard.count]
        if len(candidates) <= most:
            return most
        own_rows = np.flatnonzero(self._shard.owns(candidates))
        return int(own_rows[most]) if len(own_rows) > most else len(candidates)

    def _say(self, record: FromWorker, writer: TopicWriter) -> None:
        writer.write(seal(record, self._run_id))
        self._last_spoke = time()


class Worker:
    """Of a replay. It keeps nothing on disk: after a restart it learns the topic again, up to its shard's mark."""

    def __init__(
        self,
        topics: RunTopics,
        bundle_paths: Sequence[Path],
        shard: Shard,
        resources: Resources,
        announce: Callable[[str], None] = lambda message: None,
    ) -> None:
        """Waits for the run to begin, and refuses bundles that are not the run's."""
        self._topics = topics
        self._shard = shard
        self._progress = resources.progress
        bundles = load_bundles(bundle_paths)
        self._header = topics.header(announce)
        history = history_for(self._header, bundles, item_table_of(topics, self._header))
        if models := topics.models_so_far(self._header):
            require_same_models([card_of(bundle) for bundle in bundles], models)
        self._own = ShardEngine(self._header, history, bundles, shard, resources)

    def run(self) -> int:
        """Until the run's end mark. Returns how many clicks it answered."""
        topics = self._topics
        header = self._header
        own = self._own
        with closing(TopicWriter(topics.results)) as writer, closing(topics.feed(header)) as feed:
            own.say_hello(writer)
            writer.flush()
            require_same_models(own.cards, topics.models(header))  # another worker may have been first meanwhile
            catch_up(own.engine, feed, self._shard.owns, topics.marks(header).of(self._shard), self._progress)
            while not feed.has_ended:
                if own.answer_next(feed, writer):
                    self._progress("Answering", (own.engine.next_seq - header.plan.first_seq) / header.plan.clicks)
            writer.flush()
        return own.answered


def _with_the_rest(last: JournalBatch, feed: EventFeed, most: int) -> JournalBatch:
    """A monitor stops at the run's last click, so the carts and purchases after it must be in the same result."""
    batches = [last]
    while not feed.has_ended:
        if batch := feed.take(most, seconds=1):
            batches.append(batch)
    return JournalBatch.concatenate(batches)
