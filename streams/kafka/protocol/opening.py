"""Writes the first records of a run's clicks topic: its header, the history's items, and any item table."""

from nextclick.errors import InputError
from nextclick.simulator.events.vocabulary import Vocabulary
from nextclick.simulator.protocol.history import History
from nextclick.streams.journal.batch import FRAME_BYTES
from nextclick.streams.journal.envelope import packed, seal
from nextclick.streams.journal.records import JournalRecord, Record
from nextclick.streams.kafka.client.topic import TopicWriter
from nextclick.streams.kafka.protocol.item_table import parts_of
from nextclick.streams.kafka.protocol.records import HistoryItems, RunHeader
from nextclick.streams.kafka.protocol.run_topics import RunTopics

_ITEMS_PER_RECORD = 8192


def open_run(topics: RunTopics, writer: TopicWriter, header: RunHeader, history: History) -> Record:
    """Writes what the topic lacks of them, unless it holds another run. Returns its last record before the items."""
    if not topics.clicks.end():
        if topics.results.end() and not topics.clicks.end():  # a second writer may have just begun it
            topics.require_unused()
        writer.write_now(seal(header, header.run_id))
    require_same_run(topics.name, topics.header(), header)
    end = topics.clicks.end()
    (last_value,) = topics.clicks.read(end - 1, end)
    last = topics.clicks_decoder(header)(*last_value)
    if not isinstance(last, JournalRecord):
        vocabulary = Vocabulary.of(history.log, history.log.item_ids.to_list())
        for first in range(0, header.history_items, _ITEMS_PER_RECORD):
            _write_items(writer, header.run_id, vocabulary, first, min(first + _ITEMS_PER_RECORD, header.history_items))
        for part in parts_of(history.log.item_table) if history.log.item_table else ():
            writer.write(seal(part, header.run_id))
    return last


def write_if_small(writer: TopicWriter, value: bytes, n_rows: int) -> bool:
    """Otherwise the caller must split its rows over several records."""
    if len(value) <= FRAME_BYTES:
        writer.write(value)
    elif n_rows == 1:
        raise InputError(f"the log has an id of over {FRAME_BYTES // 1000} kB, which is too long for Kafka")
    return len(value) <= FRAME_BYTES


def require_same_run(name: str, theirs: RunHeader, ours: RunHeader) -> None:
    if theirs.run_id != ours.run_id:
        rules = theirs.plan.rules
        changed = [
            field for field in rules.__struct_fields__ if getattr(rules, field) != getattr(ours.plan.rules, field)
        ]
        if _table_digest(theirs) != _table_digest(ours):
            changed.append("item table")
        if theirs.source_topic != ours.source_topic:
            changed.insert(0, "source of clicks")
        difference = f"another {changed[0]}" if changed else "other clicks or another cut"
        raise InputError(f"the run {name} exists, with {difference}: give --run another name")


def _table_digest(header: RunHeader) -> str | None:
    return header.plan.item_table.digest if header.plan.item_table else None


def _write_items(writer: TopicWriter, run_id: bytes, vocabulary: Vocabulary, start: int, end: int) -> None:
    clicks = packed(vocabulary.history_clicks[start:end], "<i8")
    items = HistoryItems(first_item=start, ids=vocabulary.ids[start:end], clicks=clicks)
    if not write_if_small(writer, seal(items, run_id), end - start):
        middle = (start + end) // 2
        _write_items(writer, run_id, vocabulary, start, middle)
        _write_items(writer, run_id, vocabulary, middle, end)
