"""Appends merged records to a run's journal, as its only writer that readers heed."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from operator import itemgetter

import msgspec
import numpy as np

from nextclick.errors import InputError, closing_on_failure
from nextclick.simulator.events.rows import EventRow, unnumbered_events
from nextclick.simulator.reading.json_records import RecordLayout
from nextclick.simulator.reading.options import ReadOptions
from nextclick.streams.journal.batch import FRAME_BYTES, JournalBatch
from nextclick.streams.journal.envelope import seal
from nextclick.streams.journal.feed import Bookmark
from nextclick.streams.journal.numbering import UnnumberedFeed
from nextclick.streams.journal.records import Takeover
from nextclick.streams.kafka.client.topic import TopicWriter
from nextclick.streams.kafka.ingest.merge import SourceRecord
from nextclick.streams.kafka.ingest.reloads import ReloadFilter
from nextclick.streams.kafka.protocol.records import RunHeader, SourceCounts
from nextclick.streams.kafka.protocol.run_topics import RunTopics

_BYTES_PER_ROW = 48  # its numbers, and the lengths of its texts


class SourceNote(msgspec.Struct):
    """Each frame's note: how far the user's topic has been taken, up to the end of that frame."""

    offsets: dict[int, int] = {}
    """The next to take, by partition."""
    counts: SourceCounts = msgspec.field(default_factory=SourceCounts)
    layout: RecordLayout | None = None
    options: ReadOptions | None = None
    """Those that the layout was recognised under."""

    @classmethod
    def of(cls, bookmark: Bookmark) -> "SourceNote":
        return msgspec.msgpack.decode(bookmark.note, type=cls) if bookmark.note else cls()


class JournalWriter:
    """It starts with a takeover, after which readers ignore earlier writers. So the journal up to there is final,
    and this writer goes on from exactly the source offsets that it covers.

    Items go by their ids. To number them it would have to remember every one, which the workers do already.
    """

    def __init__(self, topics: RunTopics, header: RunHeader, start: Bookmark, reloads: ReloadFilter | None) -> None:
        """`reloads` is as of `start`, and is kept up to date."""
        self.bookmark = start
        """At the end of the last record that readers are known to take."""
        self._topics = topics
        self._header = header
        self._run_id = header.run_id
        self._reloads = reloads
        self._writer = TopicWriter(topics.clicks)
        with closing_on_failure(self):
            self._take_over()
        self.note = SourceNote.of(self.bookmark)

    @property
    def clock(self) -> int:
        return max(self.bookmark.time, self._header.plan.cut)

    def write(self, records: list[SourceRecord]) -> None:
        """Returns when the broker has them all."""
        for some in _by_frame(records):
            self._write_frame(some)

    def require_in_charge(self) -> None:
        """Raises if another writer has taken over."""
        self._confirm(self._topics.clicks.end())

    def close(self) -> None:
        self._writer.close()

    def _take_over(self) -> None:
        offset = self._writer.write_now(seal(Takeover(), self._run_id))
        decode = self._topics.clicks_decoder(self._header)
        with closing(UnnumberedFeed(self._topics.clicks, decode, self.bookmark)) as feed:
            for batch in feed.batches_before(offset + 1):
                if self._reloads:
                    self._reloads.remember(batch.events.clicks)
        if feed.bookmark.writer != offset:
            raise self._taken_over()
        self.bookmark = feed.bookmark

    def _write_frame(self, records: list[SourceRecord]) -> None:
        batch = self._batch_of(records)
        note = msgspec.msgpack.encode(self.note)
        offset = self._writer.write_now(seal(batch.as_frame(note, self.bookmark.writer), self._run_id))
        self._confirm(offset)
        self.bookmark = self.bookmark.moved_past(batch)._replace(offset=offset + 1, note=note)

    def _batch_of(self, records: list[SourceRecord]) -> JournalBatch:
        """Their events. It also accounts for each record in the note."""
        offered = [
            (record.order if record.is_ahead else row.time, row, record)
            for record in records
            for row in record.rows or ()
        ]
        offered.sort(key=itemgetter(0))

        counts = self.note.counts
        clock = self.clock
        reloads = self._reloads
        rows = []
        times = []
        due = []
        n_left_out: Counter[tuple[int, int]] = Counter()  # by partition and offset
        for time, row, record in offered:
            if time > clock:
                clock = time
            if reloads and reloads.is_reload(row, clock):
                n_left_out[record.partition, record.offset] += 1
                counts.skipped += n_left_out[record.partition, record.offset] == len(record.rows or ())
                continue
            rows.append(row)
            times.append(clock)
            if row.time != clock:
                counts.late += 1
            if row.kind == "view":
                due.append(record.due)

        self.note.offsets |= {record.partition: record.offset + 1 for record in records}
        counts.records += len(records)
        for record in records:
            if record.rows is None:
                counts.unreadable += 1
            elif record.n_lost:
                counts.lost += record.n_lost
                counts.records -= 1
            elif not record.rows:
                counts.skipped += 1
        start = self.bookmark.position
        return JournalBatch(unnumbered_events(rows, times, start.seq), np.array(due), start.outcomes)

    def _confirm(self, end: int) -> None:
        """Looks for a takeover among the records before `end` that this writer does not know, if there are any."""
        if end > self.bookmark.offset:
            decode = self._topics.clicks_decoder(self._header)
            unknown = self._topics.clicks.read(self.bookmark.offset, end)
            if any(isinstance(decode(*record), Takeover) for record in unknown):
                raise self._taken_over()
            self.bookmark = self.bookmark._replace(offset=end)

    def _taken_over(self) -> InputError:
        return InputError(f"another ingest has taken over the run {self._topics.name}")


def _frame_bytes(rows: Iterable[EventRow]) -> int:
    """At least as many as these rows add to a frame."""
    size = 0
    for row in rows:
        ids = f"{row.session}{row.item}{row.visitor}"
        size += _BYTES_PER_ROW + (len(ids) if ids.isascii() else 4 * len(ids))
    return size


def _by_frame(records: list[SourceRecord]) -> Iterator[list[SourceRecord]]:
    """No record is split, since a frame covers whole offsets. One that is too large for a frame is unreadable."""
    start = 0
    total = 0
    for index, record in enumerate(records):
        size = _frame_bytes(record.rows or ())
        if size > FRAME_BYTES:
            record.rows = None
        elif total + size > FRAME_BYTES:
            yield records[start:index]
            start = index
            total = size
        else:
            total += size
    if records:
        yield records[start:]
