"""A worker learns from every click, and makes and grades the lists of its own shard."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from time import time

from nextclick.errors import InputError
from nextclick.simulator.models.fitting import Resources, start_engine
from nextclick.simulator.models.named import NamedModel, load_bundle, name_models
from nextclick.simulator.scoring.graded_engine import GradedEngine
from nextclick.streams.journal.batch import FRAME_BYTES, JournalBatch
from nextclick.streams.journal.catch_up import catch_up
from nextclick.streams.journal.envelope import MAX_RECORD_BYTES, seal
from nextclick.streams.journal.feed import EventFeed
from nextclick.streams.kafka.client.topic import TopicWriter
from nextclick.streams.kafka.protocol.item_table import item_table_of
from nextclick.streams.kafka.protocol.ledger import result_bytes_per_click, result_of
from nextclick.streams.kafka.protocol.records import Hello, ModelCard, RunHeader
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from nextclick.streams.kafka.protocol.shards import Shard
from nextclick.streams.kafka.worker.admission import card_of, history_for, require_same_models

HELLO_SECONDS = 5
"""An idle worker speaks this often, so that it can be told from a dead one."""


class Worker:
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
        bundles = [load_bundle(path) for path in bundle_paths]
        named_models = name_models([NamedModel(bundle.name, bundle) for bundle in bundles])
        self._header: RunHeader = topics.header(announce)
        self._run_id = self._header.run_id
        history = history_for(self._header, bundles, item_table_of(topics, self._header))
        self._cards: list[ModelCard] = [card_of(bundle) for bundle in bundles]
        if topics.results.end():
            require_same_models(self._cards, topics.models(self._header))
        self._engine: GradedEngine = start_engine(history, named_models, resources).engine

    def run(self) -> int:
        """Until the run's end mark. Returns how many clicks it answered."""
        topics = self._topics
        header = self._header
        with closing(TopicWriter(topics.results)) as writer, closing(topics.feed(header)) as feed:
            self._say_hello(writer)
            writer.flush()
            require_same_models(self._cards, topics.models(header))  # another worker may have been first meanwhile
            catch_up(self._engine, feed, self._shard.owns, topics.marks(header).of(self._shard), self._progress)
            answered = self._answer(feed, writer)
            writer.flush()
        return answered

    def _answer(self, feed: EventFeed, writer: TopicWriter) -> int:
        engine = self._engine
        shard = self._shard
        plan = self._header.plan
        most = (MAX_RECORD_BYTES - FRAME_BYTES) // result_bytes_per_click(len(self._cards), plan.rules.k)
        if not most:
            raise InputError(f"{len(self._cards)} lists of {plan.rules.k} items are too much for one Kafka record")
        answered = 0
        last_spoke = time()
        while not feed.has_ended:
            if batch := feed.take(most, seconds=1):
                if plan.outcomes and batch.end.seq == self._header.end_seq:
                    batch = _with_the_rest(batch, feed, most)
                clicks = batch.events.clicks
                step = engine.step(batch.events, shard.owns(clicks.sessions))
                writer.write(seal(result_of(shard, clicks, batch.due, step), self._run_id))
                answered += len(step.asked)
                last_spoke = time()
                self._progress("Answering", (engine.next_seq - plan.first_seq) / plan.clicks)
            elif time() - last_spoke > HELLO_SECONDS:
                self._say_hello(writer)
                last_spoke = time()
        return answered

    def _say_hello(self, writer: TopicWriter) -> None:
        hello = Hello(shard=self._shard.index, shards=self._shard.count, sent=time(), models=self._cards)
        writer.write(seal(hello, self._run_id))


def _with_the_rest(last: JournalBatch, feed: EventFeed, most: int) -> JournalBatch:
    """A monitor stops at the run's last click, so the carts and purchases after it must be in the same result."""
    batches = [last]
    while not feed.has_ended:
        if batch := feed.take(most, seconds=1):
            batches.append(batch)
    return JournalBatch.concatenate(batches)
