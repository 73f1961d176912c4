"""Events on their way from the producer to the workers."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from nextclick.simulator.events.batch import Events
from nextclick.streams.kafka.protocol.envelope import packed
from nextclick.streams.kafka.protocol.records import Frame

FRAME_BYTES = 400_000
"""A result repeats its frame's ids, and needs the rest of a record for lists."""


class Batch(NamedTuple):
    events: Events
    due: np.ndarray  # float64[clicks], in seconds since 1970

    @classmethod
    def of(cls, frames: Sequence[Frame]) -> "Batch":
        """From frames that follow each other. Raises ValueError if their columns differ in length."""
        events = Events.concatenate([Events.decoded(msgspec.structs.asdict(frame)) for frame in frames])
        due = np.frombuffer(b"".join(frame.due for frame in frames), "<f8")
        return cls(events, due.reshape(events.n_clicks))

    @property
    def clicks(self) -> Events:
        return self.events.clicks

    def as_frame(self) -> Frame:
        return Frame(due=packed(self.due, "<f8"), **self.events.encoded())

    def split(self, n_clicks: int) -> tuple["Batch", "Batch"]:
        earlier, later = self.events.split(n_clicks)
        return Batch(earlier, self.due[:n_clicks]), Batch(later, self.due[n_clicks:])
