"""A journal's events, each once and in order, whatever its writers repeated."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from nextclick.simulator.events.batch import Events
from nextclick.simulator.protocol.sessions import FOREVER
from nextclick.streams.journal.batch import FRAME_BYTES, JournalBatch
from nextclick.streams.journal.envelope import Decoder
from nextclick.streams.journal.records import End, Frame, Position, Takeover


class RecordReader(Protocol):
    offset: int
    """Of the next record."""

    def poll(self, seconds: float) -> list[tuple[int, bytes]]:
        """The next records with their offsets, as soon as there is one."""

    def close(self) -> None: ...


class Journal(Protocol):
    """Records numbered from 0 with no holes, of which the oldest may have been deleted."""

    def reader(self, offset: int = 0) -> RecordReader: ...


class Bookmark(NamedTuple):
    """All that a feed needs to go on from a place."""

    position: Position
    n_items: int  # distinct items so far
    time: int = -FOREVER  # of the last event
    offset: int = 0  # no earlier record is needed
    writer: int = 0  # the offset of the last takeover before that record
    note: bytes = b""  # the latest of a frame that has been taken whole

    def moved_past(self, batch: JournalBatch) -> "Bookmark":
        """Past the events that follow it. The offset stays, since it depends on the records that held them."""
        events = batch.events
        time = int(events.times[-1]) if events.size else self.time
        return self._replace(position=batch.end, n_items=self.n_items + len(events.new_item_ids), time=time)


class EventFeed:
    """Frames that are waiting are joined, so a reader that has fallen behind takes larger steps."""

    def __init__(self, journal: Journal, decode: Decoder, start: Bookmark) -> None:
        self.has_ended = False
        self.bookmark = start
        """Just after the events that have been taken."""
        self._reader = journal.reader(start.offset)
        self._decode = decode
        self._records: deque[tuple[int, bytes]] = deque()
        self._waiting: JournalBatch | None = None
        self._after_waiting = start

    def peek(self, seconds: float) -> JournalBatch | None:
        """The events that the next `take` would begin with, as they were written. It may wait so many seconds."""
        self._waiting = self._waiting or self._next_batch(seconds)
        if not self._waiting:
            self.bookmark = self._after_waiting
        return self._waiting

    def take(self, most: int, seconds: float, until: Position | None = None) -> JournalBatch | None:
        """Up to `most` events before `until`, or None if there are none just now. It may wait so many seconds."""
        batch = self.peek(seconds)
        if batch and until is not None:
            most = min(most, batch.start.rows_until(until, batch.events))
        if batch and batch.events.size > most:
            batch, self._waiting = batch.split(most)
            self.bookmark = self.bookmark.moved_past(batch)
        else:
            self._waiting = None
            self.bookmark = self._after_waiting
        return batch

    def batches_before(self, offset: int, most: int = 8192) -> Iterator[JournalBatch]:
        """Takes events until it has read every record before this offset, and perhaps some more."""
        while self.bookmark.offset < offset and not self.has_ended:
            if batch := self.take(most, seconds=1):
                yield batch

    def close(self) -> None:
        self._reader.close()

    def _next_batch(self, seconds: float) -> JournalBatch | None:
        self._records = self._records or deque(self._reader.poll(seconds))
        position, _, _, offset, writer, note = self.bookmark
        batches: list[JournalBatch] = []
        n_bytes = 0
        while self._records and not self.has_ended:
            record_offset, value = self._records[0]
            if batches and n_bytes + len(value) > FRAME_BYTES:
                break
            match self._decode(record_offset, value):
                case End() if batches:
                    break
                case End(next_seq=next_seq):
                    self._require_no_gap(record_offset, Position(next_seq), position)
                    self.has_ended = True
                case Takeover():
                    writer = record_offset
                case Frame() as frame if frame.writer == writer:
                    self._require_no_gap(record_offset, frame.start, position)
                    batch = self._batch_of(record_offset, frame)
                    end = batch.end
                    if end > position:
                        batches.append(batch if batch.start == position else batch.split_at(position)[1])
                        n_bytes += len(value)
                    if end >= position:
                        position = end
                        note = frame.note or note
            self._records.popleft()
            offset = record_offset + 1

        joined = JournalBatch.concatenate(batches) if batches else None
        if joined and (fault := self._fault_in(joined.events)):
            raise self._decode.refusal(offset - 1, f"or one just before it is damaged: {fault}")
        moved = self.bookmark.moved_past(joined) if joined else self.bookmark
        self._after_waiting = moved._replace(offset=offset, writer=writer, note=note)
        return joined

    def _batch_of(self, offset: int, frame: Frame) -> JournalBatch:
        try:
            return JournalBatch.of(frame)
        except ValueError as error:
            raise self._decode.refusal(offset, f"is damaged: {error}") from None

    def _require_no_gap(self, offset: int, start: Position, expected: Position) -> None:
        if start > expected:
            problem = f"is at click {start.seq}, and events from click {expected.seq} on are missing"
            raise self._decode.refusal(offset, problem)

    def _fault_in(self, events: Events) -> str | None:
        """Kernels do not check their indexes, so the events that follow the bookmark are checked here."""
        if not self._has_every_id(events):
            return "an item has no id"
        if events.times[0] < self.bookmark.time or np.any(events.times[1:] < events.times[:-1]):
            return "time runs backwards"
        return None

    def _has_every_id(self, events: Events) -> bool:
        n_before = self.bookmark.n_items
        n_after = max(n_before, int(events.items.max()) + 1)
        return bool(events.items.min() >= 0) and n_after == n_before + len(events.new_item_ids)
