"""A run's item table travels in its clicks topic, so that every worker obeys the same one."""

from collections import defaultdict
from collections.abc import Iterator

from nextclick.simulator.events.item_table import ItemTable
from nextclick.simulator.protocol.sessions import FOREVER
from nextclick.streams.journal.batch import FRAME_BYTES
from nextclick.streams.journal.records import JournalRecord
from nextclick.streams.kafka.protocol.records import ItemTablePart, RunHeader
from nextclick.streams.kafka.protocol.run_topics import RunTopics


def parts_of(table: ItemTable) -> Iterator[ItemTablePart]:
    file = memoryview(table.encoded())
    for start in range(0, len(file), FRAME_BYTES):
        yield ItemTablePart(file_size=len(file), start=start, content=file[start : start + FRAME_BYTES])


def item_table_of(topics: RunTopics, header: RunHeader) -> ItemTable | None:
    """Waits until the producer has written all of it."""
    if header.plan.item_table is None:
        return None
    decode = topics.clicks_decoder(header)
    # A restarted producer writes the parts again, and its file may be another encoding of the same rows.
    files: dict[int, dict[int, memoryview]] = defaultdict(dict)
    for offset, value in topics.clicks.read(1, FOREVER):
        record = decode(offset, value)
        if isinstance(record, JournalRecord):
            break
        if isinstance(record, ItemTablePart):
            parts = files[record.file_size]
            parts[record.start] = record.content
            if sum(map(len, parts.values())) == record.file_size:
                return ItemTable.decoded(b"".join(parts[start] for start in sorted(parts)))
    raise decode.refusal(offset, "comes before the end of the run's item table")
