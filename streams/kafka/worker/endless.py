"""A worker of a run with no end."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from threading import Event

import msgspec

from nextclick.simulator.events.item_table import ItemTable
from nextclick.simulator.models.fitting import Resources
from nextclick.streams.journal.feed import Bookmark, EventFeed
from nextclick.streams.journal.numbering import NumberingFeed
from nextclick.streams.kafka.client.topic import TopicWriter
from nextclick.streams.kafka.protocol.item_table import item_table_of
from nextclick.streams.kafka.protocol.records import ModelCard
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from nextclick.streams.kafka.protocol.shards import Shard
from nextclick.streams.kafka.run_state import RunState
from nextclick.streams.kafka.worker.admission import card_of, history_for, load_bundles, require_same_models
from nextclick.streams.kafka.worker.worker import ShardEngine


class EndlessWorker:
    """After a restart it answers again every click since its snapshot, and readers take each click once."""

    def __init__(
        self, topics: RunTopics, state: RunState, bundle_paths: Sequence[Path], shard: Shard, resources: Resources
    ) -> None:
        """Refuses bundles that are not the run's."""
        self._topics = topics
        self._state = state
        header = state.header
        bundles = load_bundles(bundle_paths)
        cards = [card_of(bundle) for bundle in bundles]
        snapshot = state.load()
        self._is_admitted = snapshot is not None
        if snapshot:
            self._start = msgspec.convert(snapshot["bookmark"], Bookmark)
            require_same_models(cards, msgspec.convert(snapshot["models"], list[ModelCard]))
            table = ItemTable.decoded(snapshot["item_table"]) if snapshot["item_table"] else None
        else:
            self._start = header.first_bookmark
            require_same_models(cards, topics.models_so_far(header) or cards)
            table = item_table_of(topics, header)
        self._item_table = table.encoded() if table else None
        history = history_for(header, bundles, table)
        self._shard = ShardEngine(header, history, bundles, shard, resources, snapshot["engine"] if snapshot else None)

    def run(self, stop: Event) -> int:
        """Until `stop` is set. Returns how many clicks it answered."""
        topics = self._topics
        header = self._state.header
        feed = NumberingFeed(topics.clicks, topics.clicks_decoder(header), self._start, self._shard.engine.item_ids)
        with closing(feed), closing(TopicWriter(topics.results)) as writer:
            self._shard.say_hello(writer)
            writer.flush()
            if not self._is_admitted:  # another worker may have been first meanwhile
                require_same_models(self._shard.cards, topics.models_so_far(header) or self._shard.cards)
            while not stop.is_set():
                self._shard.answer_next(feed, writer)
                if self._state.is_due(feed.bookmark.offset, self._shard.engine.time):
                    self._save(feed, writer)
            self._save(feed, writer)
        return self._shard.answered

    def _save(self, feed: EventFeed, writer: TopicWriter) -> None:
        writer.flush()  # no restart will make these results again
        snapshot = {
            "bookmark": feed.bookmark,
            "models": self._shard.cards,
            "item_table": self._item_table,
            "engine": self._shard.engine.state(),
        }
        self._state.save(feed.bookmark.offset, snapshot)
