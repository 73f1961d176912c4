"""Finds the oldest click that still needs its lists. Results alone cannot tell, since a dead worker sends none."""

from bisect import bisect_left
from collections.abc import Callable
from contextlib import closing
from threading import Event, Thread
from time import time
from typing import Any, Self

import numpy as np
from kafka import TopicPartition
from kafka.errors import KafkaError, KafkaTimeoutError

from nextclick.errors import InputError
from nextclick.streams.journal.records import Frame
from nextclick.streams.kafka.client.topic import Topic
from nextclick.streams.kafka.protocol.shards import Marks

_SECONDS_BETWEEN_LOOKS = 1
_TIMEOUT_MS = 3000


class Backlog:
    """Inside its `with` block it watches the clicks topic, and reads from it only while the run stands still."""

    def __init__(self, clicks: Topic, decode: Callable[[int, bytes], object], marks: Marks) -> None:
        self.servers = clicks.connection.servers
        self._clicks = clicks
        self._partition = TopicPartition(clicks.name, 0)
        self._decode = decode
        self._marks = marks
        self._leave = Event()
        self._broker_heard = time()
        self._oldest: tuple[int, float] | None = None  # a waiting click's `seq`, and when it was due

    def __enter__(self) -> Self:
        self._broker_heard = time()
        # A daemon, and never joined: a broker that has gone must not hold up the exit.
        Thread(target=self._watch, name="nextclick-backlog", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._leave.set()

    def wait_seconds(self) -> float:
        """How long the oldest click has waited. 0 if none waits, or if the run has moved within the last second."""
        oldest = self._oldest
        if oldest is None or oldest[0] != self._marks.floor.next_seq:
            return 0.0
        return max(0.0, time() - oldest[1])

    def broker_silence(self) -> float:
        """The seconds since the broker last answered."""
        return time() - self._broker_heard

    def _watch(self) -> None:
        while not self._leave.wait(_SECONDS_BETWEEN_LOOKS):
            try:
                with closing(self._clicks.connection.consumer(max_partition_fetch_bytes=1)) as consumer:
                    consumer.assign([self._partition])
                    self._keep_looking(consumer)
            except (KafkaError, InputError):
                continue  # `broker_silence` tells of it, and the roles that need the broker give up in their own time

    def _keep_looking(self, consumer: Any) -> None:
        earlier_seq = self._marks.floor.next_seq
        searched = None
        while True:
            end = consumer.end_offsets([self._partition], _TIMEOUT_MS)[self._partition]
            self._broker_heard = time()
            if self._leave.wait(_SECONDS_BETWEEN_LOOKS):
                return
            seq = self._marks.floor.next_seq
            if seq == earlier_seq and not self.wait_seconds() and searched != (seq, end):
                due = self._due_of(consumer, seq, end)
                self._oldest = None if due is None else (seq, due)
                searched = (seq, end)
            earlier_seq = seq

    def _due_of(self, consumer: Any, seq: int, end: int) -> float | None:
        """None if the records before the offset `end` do not hold this click."""

        def frame_from(offset: int) -> Frame | None:
            records = (self._read(consumer, later) for later in range(offset, end))
            return next((record for record in records if isinstance(record, Frame)), None)

        def reaches_the_click(offset: int) -> bool:
            frame = frame_from(offset)
            return frame is None or frame.first_seq + len(np.frombuffer(frame.due, "<f8")) > seq

        start = consumer.beginning_offsets([self._partition], _TIMEOUT_MS)[self._partition]
        if start == end or not reaches_the_click(end - 1):  # as is usual while there is no traffic
            return None
        frame = frame_from(start + bisect_left(range(start, end), True, key=reaches_the_click))
        if frame is None:
            return None
        dues = np.frombuffer(frame.due, "<f8")[max(0, seq - frame.first_seq) :]
        return float(dues[0]) if len(dues) else None

    def _read(self, consumer: Any, offset: int) -> object:
        consumer.seek(self._partition, offset)
        records = consumer.poll(_TIMEOUT_MS, max_records=1).get(self._partition)
        if not records:
            raise KafkaTimeoutError(f"no record at {offset}")
        self._broker_heard = time()
        return self._decode(records[0].offset, records[0].value or b"")
