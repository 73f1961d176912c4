"""Reads the user's topic, puts its events in order, and appends them to the run's journal."""

import gc
import hashlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import repeat
from threading import Event
from time import time
from typing import Any

import msgspec

from nextclick.errors import InputError
from nextclick.simulator.endless.folder import StateFolder
from nextclick.simulator.endless.rules import endless_plan
from nextclick.simulator.protocol.history import History
from nextclick.simulator.reading.json_records import JsonRecordReader, RecordLayout
from nextclick.simulator.reading.options import ReadOptions
from nextclick.streams.journal.envelope import seal
from nextclick.streams.journal.feed import Bookmark
from nextclick.streams.kafka.client.topic import TopicWriter
from nextclick.streams.kafka.ingest.journal_writer import JournalWriter
from nextclick.streams.kafka.ingest.merge import PartitionMerge, SourceRecord
from nextclick.streams.kafka.ingest.reloads import ReloadFilter
from nextclick.streams.kafka.ingest.source import RECORDS_PER_POLL, SourceReader, due_times, sample_layout
from nextclick.streams.kafka.protocol.opening import open_run, require_same_run
from nextclick.streams.kafka.protocol.records import IngestStatus, RunHeader, SourceCounts
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from nextclick.streams.kafka.run_state import RunState, header_of

_OBJECTS_BETWEEN_COLLECTIONS = 300_000
_STATUS_SECONDS = 0.5
_IDLE_STATUS_SECONDS = 5
_MOST_WAITING = 2 * RECORDS_PER_POLL  # of one partition, before it is paused for the others to catch up
_LEADING_BAD_RECORDS = 100  # that a topic which was empty at the start may begin with


@dataclass(frozen=True)
class Source:
    """The user's topic, and how to read it."""

    topic: str
    options: ReadOptions
    lateness: int
    """In milliseconds."""


def begin_run(
    topics: RunTopics, folder: StateFolder, history: History, topic: str, replication_factor: int | None
) -> RunState:
    """Begins a run with no end, or takes it up if its topics hold it already.

    A run keeps the item table that it began with. Taking it up needs none, and another one is refused.
    """
    if topic in (topics.clicks.name, topics.results.name):
        raise InputError(f"the topic {topic} would be one of the run's own: give --run another name")
    plan = endless_plan(history)
    if plan.item_table is None and topics.clicks.end():
        plan = msgspec.structs.replace(plan, item_table=header_of(topics, folder.path).plan.item_table)
    identity = msgspec.json.encode([plan.log_digest, topic, history.rules.collapse_repeats])
    header = RunHeader(
        plan=msgspec.structs.replace(plan, log_digest=hashlib.sha256(identity).hexdigest()),
        history_digest=history.log.digest,
        history_items=len(history.log.item_ids),
        source_topic=topic,
        began=time(),
    )
    topics.create(replication_factor)
    if not topics.clicks.start():
        with closing(TopicWriter(topics.clicks)) as writer:
            open_run(topics, writer, header, history)
            writer.flush()
    runs_header = header_of(topics, folder.path)
    require_same_run(topics.name, runs_header, header)
    return RunState(folder, topics, runs_header)


@contextmanager
def rare_collections() -> Iterator[None]:
    """A poll makes some 50,000 objects with no cycles. Searching them for cycles took a third of ingest's time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


class Ingest:
    def __init__(
        self, topics: RunTopics, state: RunState, history: History, source: Source, announce: Callable[[str], None]
    ) -> None:
        """Takes the run over from any earlier ingest. Close it afterwards."""
        self._topics = topics
        self._state = state
        self._source = source
        self._announce = announce
        self._cut = history.cut

        snapshot = state.load() or {}
        start = msgspec.convert(snapshot["bookmark"], Bookmark) if snapshot else state.header.first_bookmark
        self._reloads = None
        if history.rules.collapse_repeats and (gap := history.rules.gap):
            last_clicks = snapshot["last_clicks"] if snapshot else ReloadFilter.state_at_cut(history, gap)
            self._reloads = ReloadFilter(gap, last_clicks)
        self._journal = JournalWriter(topics, state.header, start, self._reloads)
        self._statuses = TopicWriter(topics.results)
        self._last_status = IngestStatus(sent=0.0, counts=SourceCounts(), behind=0)

    @property
    def counts(self) -> SourceCounts:
        return self._journal.note.counts

    def run(self, stop: Event) -> None:
        """Until `stop` is set. Raises InputError when another ingest has taken over."""
        if layout := self._wait_for_layout(stop):
            self._announce(f"Reading the topic {self._source.topic}: {layout.describe()}.")
            with (
                rare_collections(),
                closing(
                    SourceReader(self._topics.connection, self._source.topic, self._journal.note.offsets)
                ) as reader,
            ):
                self._copy(reader, JsonRecordReader(layout, self._source.options), stop)
        self._save()
        self._statuses.flush()

    def close(self) -> None:
        self._journal.close()
        self._statuses.close()

    def _wait_for_layout(self, stop: Event) -> RecordLayout | None:
        note = self._journal.note
        source = self._source
        if note.layout and note.options == source.options:
            return note.layout
        note.options = source.options
        while not (
            layout := sample_layout(self._topics.connection, source.topic, source.options, _LEADING_BAD_RECORDS)
        ):
            self._report(behind=0)
            if stop.wait(1):
                break
        return layout

    def _copy(self, reader: SourceReader, parser: JsonRecordReader, stop: Event) -> None:
        journal = self._journal
        merge = PartitionMerge(self._cut, journal.clock, self._source.lateness)
        while not stop.is_set():
            fetched = reader.poll()
            for partition in reader.positions:
                merge.watch(partition)
            for partition, offsets in reader.take_deleted():
                merge.add(partition, [SourceRecord(partition, offsets[-1], [], time(), n_lost=len(offsets))])
            self._add(fetched, parser, merge)
            for partition, when in reader.drained_at.items():
                merge.drained(partition, when)

            journal.note.layout = parser.layout
            journal.write(merge.release(time()))
            reader.read_only({partition for partition in reader.positions if merge.n_ready(partition) < _MOST_WAITING})
            self._report(behind=reader.n_unread + merge.n_waiting)
            if self._state.is_due(journal.bookmark.offset, journal.clock):
                self._save()

    def _add(self, fetched: dict[int, list[Any]], parser: JsonRecordReader, merge: PartitionMerge) -> None:
        values = [record.value or b"" for records in fetched.values() for record in records]
        readings = parser.read(values) if values else []
        if any(row.time < self._cut for rows in readings if rows for row in rows):
            readings = [rows and [row for row in rows if row.time >= self._cut] for rows in readings]
        remaining = iter(readings)
        now = time()
        for partition, records in fetched.items():
            offsets = [record.offset for record in records]
            due = due_times(records, now)
            merge.add(partition, map(SourceRecord, repeat(partition), offsets, remaining, repeat(now), due))

    def _report(self, behind: int) -> None:
        last = self._last_status
        is_idle = (self.counts, behind) == (last.counts, last.behind)
        if time() - last.sent >= (_IDLE_STATUS_SECONDS if is_idle else _STATUS_SECONDS):
            if is_idle:
                self._journal.require_in_charge()
            self._last_status = IngestStatus(sent=time(), counts=msgspec.structs.replace(self.counts), behind=behind)
            self._statuses.write(seal(self._last_status, self._state.header.run_id))

    def _save(self) -> None:
        bookmark = self._journal.bookmark
        snapshot = {"bookmark": bookmark, "last_clicks": self._reloads.state() if self._reloads else []}
        self._state.save(bookmark.offset, snapshot)
