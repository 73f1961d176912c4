"""A run's clicks, each once and in order, whatever the producers repeated."""

from collections import deque

import numpy as np

from nextclick.errors import InputError
from nextclick.simulator.protocol.sessions import FOREVER
from nextclick.streams.kafka.client.topic import TopicReader
from nextclick.streams.kafka.protocol.batch import FRAME_BYTES, Batch
from nextclick.streams.kafka.protocol.records import End, Frame, Header
from nextclick.streams.kafka.protocol.run_topics import RunTopics


class ClickFeed:
    """Frames that are waiting are joined, so a worker that has fallen behind takes larger steps."""

    def __init__(self, topics: RunTopics, header: Header) -> None:
        self.has_ended = False
        self._reader = TopicReader(topics.clicks)
        self._unseal = topics.unseal_clicks(header)
        self._records: deque[tuple[int, bytes]] = deque()
        self._rest: Batch | None = None
        self._next_seq, self._n_items, self._time = header.plan.first_seq, header.history_items, -FOREVER

    def take(self, most: int, seconds: float) -> Batch | None:
        """Up to `most` clicks, or None if there are none just now. It may wait so many seconds."""
        batch = self._rest or self._next_batch(seconds)
        self._rest = None
        if batch and batch.clicks.size > most:
            batch, self._rest = batch.split(most)
        return batch

    def close(self) -> None:
        self._reader.close()

    def _next_batch(self, seconds: float) -> Batch | None:
        self._records = self._records or deque(self._reader.poll(seconds))
        frames: list[Frame] = []
        end, size = self._next_seq, 0
        while self._records and (not frames or size + len(self._records[0][1]) <= FRAME_BYTES):
            offset, value = self._records[0]
            record = self._unseal(offset, value)
            if isinstance(record, Frame | End):
                start = record.first_seq if isinstance(record, Frame) else record.next_seq
                if start > end:
                    raise self._unseal.refusal(offset, f"is at click {start}, and those from {end} on are missing")
                if frames and (start < end or isinstance(record, End)):
                    break
                if isinstance(record, End):
                    self.has_ended = True
                    break
                if start + record.n_clicks > end:
                    frames.append(record)
                    end, size = start + record.n_clicks, size + len(value)
            self._records.popleft()
        return self._new_clicks(frames) if frames else None

    def _new_clicks(self, frames: list[Frame]) -> Batch:
        """Checked, since kernels do not check their indexes."""
        try:
            batch = Batch.of(frames)
            if repeated := self._next_seq - frames[0].first_seq:
                _, batch = batch.split(repeated)
            clicks = batch.clicks
            n_items = max(self._n_items, int(clicks.items.max()) + 1)
            if clicks.items.min() < 0 or n_items != self._n_items + len(clicks.new_item_ids):
                raise ValueError("an item has no id")
            if clicks.times[0] < self._time or np.any(clicks.times[1:] < clicks.times[:-1]):
                raise ValueError("time runs backwards")
        except ValueError as error:
            raise InputError(f"a frame from click {self._next_seq} on is damaged: {error}") from None
        self._next_seq, self._n_items, self._time = self._next_seq + clicks.size, n_items, int(clicks.times[-1])
        return batch
