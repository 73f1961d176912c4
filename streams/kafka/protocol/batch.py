"""Clicks on their way from the producer to the workers."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from nextclick.simulator.engine.messages import Clicks
from nextclick.streams.kafka.protocol.envelope import packed
from nextclick.streams.kafka.protocol.records import Frame

FRAME_BYTES = 400_000
"""A result repeats its frame's ids, and needs the rest of a record for lists."""

_COLUMNS = {"items": "<i4", "times": "<i8", "scored": "?", "due": "<f8"}


class Batch(NamedTuple):
    clicks: Clicks
    due: np.ndarray  # float64[n], in seconds since 1970

    @classmethod
    def of(cls, frames: Sequence[Frame]) -> "Batch":
        """From frames that follow each other. Raises ValueError if their columns differ in length."""
        visitors = list(chain.from_iterable(frame.sessions for frame in frames))
        new_item_ids = list(chain.from_iterable(frame.new_item_ids for frame in frames))
        # A bytearray, because kernels are compiled for writable arrays.
        items, times, scored, due = (
            np.frombuffer(bytearray().join(getattr(frame, name) for frame in frames), dtype).reshape(len(visitors))
            for name, dtype in _COLUMNS.items()
        )
        return cls(Clicks(frames[0].first_seq, visitors, items, times, scored, new_item_ids), due)

    def as_frame(self) -> Frame:
        clicks = self.clicks
        columns = clicks._asdict() | {"due": self.due}
        arrays = {name: packed(columns[name], dtype) for name, dtype in _COLUMNS.items()}
        return Frame(first_seq=clicks.first_seq, sessions=clicks.visitors, new_item_ids=clicks.new_item_ids, **arrays)

    def split(self, count: int) -> tuple["Batch", "Batch"]:
        """The first `count` clicks, and the others."""
        (first_seq, visitors, items, times, scored, new_ids), due = self
        # New items are numbered in order, so the highest number shows how many a part has.
        n_later = items.max(initial=-1) - items[:count].max(initial=-1)
        n_earlier = max(0, len(new_ids) - int(n_later))

        def part(seq: int, rows: slice, ids: list[str]) -> Batch:
            return Batch(Clicks(seq, visitors[rows], items[rows], times[rows], scored[rows], ids), due[rows])

        return (
            part(first_seq, slice(count), new_ids[:n_earlier]),
            part(first_seq + count, slice(count, None), new_ids[n_earlier:]),
        )
