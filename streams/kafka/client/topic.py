"""A topic of one partition, as a log that is read in order and has no holes."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaTimeoutError, OffsetOutOfRangeError

from nextclick.errors import InputError
from nextclick.streams.kafka.client.connection import KafkaConnection, abandon

LINGER_SECONDS = 0.2
"""How long clicks that come slowly may wait for others, since a record costs the roles as much as hundreds of clicks.

The wait counts as latency.
"""

FETCH_BYTES = 4 << 20


@dataclass(frozen=True)
class Topic:
    connection: KafkaConnection
    name: str

    def start(self) -> int:
        """The offset of the oldest record that retention has left."""
        return self._offset(KafkaConsumer.beginning_offsets)

    def end(self) -> int:
        """The offset of the next record to be written; 0 if the topic does not exist."""
        return self._offset(KafkaConsumer.end_offsets)

    def __str__(self) -> str:
        return f"the topic {self.name}"

    def reader(self, offset: int = 0) -> "TopicReader":
        return TopicReader(self, offset)

    def read(self, start: int, end: int) -> Iterator[tuple[int, bytes]]:
        """The records at offsets in [start, end), waiting for those that are not there yet."""
        with closing(TopicReader(self, start)) as reader:
            while reader.offset < end:
                yield from ((offset, value) for offset, value in reader.poll(1) if offset < end)

    def lost(self, offset: int) -> InputError:
        return InputError(
            f"the topic {self.name} no longer has its record {offset}, probably through retention: "
            "the run cannot go on, so start one under another name"
        )

    def _offset(self, question: Callable[..., dict[TopicPartition, int]]) -> int:
        partitions = self.connection.partitions_of(self.name)
        if not partitions:
            return 0
        if partitions > 1:
            raise InputError(f"the topic {self.name} has {partitions} partitions, and a run's topics have one")
        partition = TopicPartition(self.name, 0)
        with closing(self.connection.consumer()) as consumer:
            return self.connection.patiently(lambda: question(consumer, [partition]))[partition]


class TopicReader:
    """It joins no consumer group, and outwaits a broker that has gone away."""

    def __init__(self, topic: Topic, offset: int = 0) -> None:
        self.offset = offset
        """Of the next record."""
        self._topic = topic
        self._consumer = topic.connection.consumer(max_poll_records=8192, max_partition_fetch_bytes=FETCH_BYTES)
        partition = TopicPartition(topic.name, 0)
        self._consumer.assign([partition])
        self._consumer.seek(partition, offset)

    def poll(self, seconds: float) -> list[tuple[int, bytes]]:
        """The next records with their offsets, as soon as there is one."""
        with self._topic.connection.explained():
            try:
                fetched = self._consumer.poll(seconds * 1000)
            except OffsetOutOfRangeError:
                raise self._topic.lost(self.offset) from None
        records = [(record.offset, record.value or b"") for records in fetched.values() for record in records]
        for offset, _ in records:
            if offset != self.offset:
                raise self._topic.lost(self.offset)
            self.offset += 1
        return records

    def close(self) -> None:
        self._consumer.close()


class TopicWriter:
    """One record is in flight at a time. So a failure leaves no hole, and a slow broker slows the writer down.

    A retry may write a record twice, which every reader allows for.
    """

    def __init__(self, topic: Topic) -> None:
        self._topic = topic
        self._producer = topic.connection.producer(acks="all", enable_idempotence=False)
        self._in_flight: Any = None

    def write(self, value: bytes) -> None:
        self.flush()
        with self._explained():
            self._in_flight = self._producer.send(self._topic.name, value, partition=0)

    def write_now(self, value: bytes) -> int:
        """Returns the record's offset, once the broker has it."""
        self.write(value)
        self.flush()
        return self._in_flight.value.offset

    def flush(self) -> None:
        if self._in_flight is not None:
            with self._explained():
                self._in_flight.get()

    def close(self) -> None:
        """Does not wait: `flush` first."""
        abandon(self._producer)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        connection = self._topic.connection
        with connection.explained():
            try:
                yield
            except KafkaTimeoutError:
                raise InputError(
                    f"Kafka at {connection.servers} has taken no record for {connection.outage_seconds} s: "
                    f"it is down, or the topic {self._topic.name} has been deleted"
                ) from None
