"""Events with their place in a journal, to and from frames."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from nextclick.simulator.events.batch import Events
from nextclick.streams.journal.envelope import packed
from nextclick.streams.journal.records import Frame, Position

FRAME_BYTES = 400_000
"""A Kafka result repeats its frame's ids, and needs the rest of a record for lists."""


class JournalBatch(NamedTuple):
    events: Events
    due: np.ndarray  # float64[clicks], in seconds since 1970
    outcomes_before: int = 0  # between the last click and these events

    @classmethod
    def of(cls, frame: Frame) -> "JournalBatch":
        """Raises ValueError if the frame's columns differ in length."""
        events = Events.decoded(msgspec.structs.asdict(frame))
        due = np.frombuffer(frame.due, "<f8").reshape(events.n_clicks)
        return cls(events, due, frame.outcomes_before)

    @classmethod
    def concatenate(cls, batches: Sequence["JournalBatch"]) -> "JournalBatch":
        """From batches that follow each other."""
        if len(batches) == 1:
            return batches[0]
        events = Events.concatenate([batch.events for batch in batches])
        return cls(events, np.concatenate([batch.due for batch in batches]), batches[0].outcomes_before)

    @property
    def start(self) -> Position:
        return Position(self.events.first_seq, self.outcomes_before)

    @property
    def end(self) -> Position:
        return self.start.after(self.events)

    def as_frame(self, note: bytes = b"", writer: int = 0) -> Frame:
        return Frame(
            due=packed(self.due, "<f8"),
            outcomes_before=self.outcomes_before,
            writer=writer,
            note=note,
            **self.events.encoded(),
        )

    def split(self, n_rows: int) -> tuple["JournalBatch", "JournalBatch"]:
        """The first events, and the rest."""
        earlier, later = self.events.split_rows(n_rows)
        n_clicks = earlier.n_clicks
        return (
            JournalBatch(earlier, self.due[:n_clicks], self.outcomes_before),
            JournalBatch(later, self.due[n_clicks:], self.start.after(earlier).outcomes),
        )

    def split_at(self, position: Position) -> tuple["JournalBatch", "JournalBatch"]:
        """The events before a position that is not before the start, and the rest."""
        return self.split(self.start.rows_until(position, self.events))
