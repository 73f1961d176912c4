"""Reads the user's topic. It writes nothing there, and joins no consumer group."""

from collections.abc import Mapping
from contextlib import closing
from time import time
from typing import Any

import numpy as np
from kafka import TopicPartition
from kafka.errors import OffsetOutOfRangeError

from nextclick.errors import InputError, closing_on_failure
from nextclick.simulator.reading.json_records import RecordLayout, recognise_layout
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.rows import naming
from nextclick.streams.kafka.client.connection import KafkaConnection, require_topic_name
from nextclick.streams.kafka.client.topic import LINGER_SECONDS

RECORDS_PER_POLL = 8192
_SAMPLE_SIZE = 5000
_CHECK_SECONDS = 0.25
_LINGER_BYTES = 16 << 10  # the broker answers a fetch at once if it has so many


def require_source(connection: KafkaConnection, topic: str) -> None:
    require_topic_name(topic, "--topic")
    if not connection.partitions_of(topic):
        raise InputError(f"Kafka at {connection.servers} has no topic {topic}")


def sample_layout(connection: KafkaConnection, topic: str, options: ReadOptions, patience: int) -> RecordLayout | None:
    """From the topic's oldest records. Up to `patience` that fit no layout may just be bad ones, and give None."""
    values: list[bytes] = []
    with closing(SourceReader(connection, topic, {})) as reader:
        while reader.n_unread and len(values) < _SAMPLE_SIZE:
            values += (record.value or b"" for records in reader.poll().values() for record in records)
    try:
        with naming(f"the topic {topic}"):
            return recognise_layout(values, options)
    except InputError:
        if len(values) > patience:
            raise
        return None


def due_times(records: list[Any], now: float) -> list[float]:
    """From when the latency of records that have just been read counts, in seconds since 1970.

    The broker may have held them for a linger. Within that time, their own timestamps are believed.
    """
    written = np.array([record.timestamp for record in records]) / 1000
    return written.clip(now - LINGER_SECONDS, now).tolist()


class SourceReader:
    """Reads every partition, those added later too, from the given offset or else from its oldest record."""

    def __init__(self, connection: KafkaConnection, topic: str, offsets: Mapping[int, int]) -> None:
        self.positions: dict[int, int] = {}
        """The next offset to read, by partition."""
        self.drained_at: dict[int, float] = {}
        """By partition: the latest moment, in seconds since 1970, whose records have all been read."""
        self._connection = connection
        self._topic = topic
        self._starts = dict(offsets)
        self._deleted: list[tuple[int, range]] = []
        self._ends: dict[int, int] = {}
        self._targets: dict[int, tuple[int, float]] = {}  # an end to reach, and when it was the end
        self._checked_at = 0.0
        self._consumer = connection.consumer(
            isolation_level="read_committed",
            max_poll_records=RECORDS_PER_POLL,
            fetch_min_bytes=_LINGER_BYTES,
            fetch_max_wait_ms=round(LINGER_SECONDS * 1000),  # a question about the ends waits behind a fetch
            metadata_max_age_ms=10_000,
        )
        with closing_on_failure(self):
            self._check_ends()

    @property
    def n_unread(self) -> int:
        return sum(max(0, end - self.positions[partition]) for partition, end in self._ends.items())

    def poll(self) -> dict[int, list[Any]]:
        """kafka-python's records by partition, after a short wait at most."""
        if time() - self._checked_at > _CHECK_SECONDS:
            self._check_ends()
        with self._connection.explained():
            try:
                fetched = self._consumer.poll(_CHECK_SECONDS * 1000)
            except OffsetOutOfRangeError:
                self._skip_deleted()
                return {}
            for place, records in fetched.items():
                self.positions[place.partition] = records[-1].offset + 1
            if not fetched:
                self._skip_transaction_markers()
        for partition, (end, when) in list(self._targets.items()):
            if self.positions[partition] >= end:
                self.drained_at[partition] = when
                del self._targets[partition]
        return {place.partition: records for place, records in fetched.items()}

    def take_deleted(self) -> list[tuple[int, range]]:
        """The partitions and offsets that retention deleted before they were read, each once."""
        deleted = self._deleted
        self._deleted = []
        return deleted

    def read_only(self, partitions: set[int]) -> None:
        """Pauses the others."""
        self._consumer.resume(*map(self._place, partitions))
        self._consumer.pause(*map(self._place, self.positions.keys() - partitions))

    def close(self) -> None:
        self._consumer.close()

    def _place(self, partition: int) -> TopicPartition:
        return TopicPartition(self._topic, partition)

    def _offsets(self, question: Any, partitions: Any) -> dict[int, int]:
        places = list(map(self._place, partitions))
        return {
            place.partition: offset for place, offset in self._connection.patiently(lambda: question(places)).items()
        }

    def _check_ends(self) -> None:
        partitions = self._connection.patiently(lambda: self._consumer.partitions_for_topic(self._topic))
        if added := partitions - self.positions.keys():
            oldest = self._offsets(self._consumer.beginning_offsets, added)
            self.positions |= {partition: self._starts.get(partition, oldest[partition]) for partition in added}
            self._consumer.assign(list(map(self._place, self.positions)))
            for partition, offset in self.positions.items():
                self._consumer.seek(self._place(partition), offset)
        asked_at = time()
        self._ends = self._offsets(self._consumer.end_offsets, self.positions)
        self._checked_at = time()
        self._targets = {partition: (end, asked_at) for partition, end in self._ends.items()} | self._targets

    def _skip_transaction_markers(self) -> None:
        """They take up offsets, and so do aborted records, but no consumer is given them."""
        for partition, (end, _) in self._targets.items():
            if self.positions[partition] < end:
                position = self._consumer.position(self._place(partition), timeout_ms=100)
                self.positions[partition] = position or self.positions[partition]

    def _skip_deleted(self) -> None:
        oldest = self._offsets(self._consumer.beginning_offsets, self.positions)
        ends = self._offsets(self._consumer.end_offsets, self.positions)
        for partition, position in self.positions.items():
            if position > ends[partition]:
                raise InputError(
                    f"partition {partition} of the topic {self._topic} ends before offset {position}, which was read "
                    "earlier: the topic has been made anew, so start a run with another --state and --run"
                )
            if position < oldest[partition]:
                self._deleted.append((partition, range(position, oldest[partition])))
                self.positions[partition] = oldest[partition]
            self._consumer.seek(self._place(partition), self.positions[partition])
