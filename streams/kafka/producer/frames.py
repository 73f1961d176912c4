"""Writes a run's clicks topic, from its start or from where an earlier producer stopped."""

from collections.abc import Callable
from contextlib import closing
from threading import Event
from time import monotonic, time

import numpy as np

from nextclick.errors import closing_on_failure
from nextclick.simulator.events.batch import Events
from nextclick.simulator.events.times import SECOND
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.plan import Plan
from nextclick.simulator.protocol.split import Split
from nextclick.streams.journal.batch import JournalBatch
from nextclick.streams.journal.envelope import seal
from nextclick.streams.journal.records import End, Frame, Position, Record
from nextclick.streams.kafka.client.topic import LINGER_SECONDS, TopicWriter
from nextclick.streams.kafka.protocol.opening import open_run, write_if_small
from nextclick.streams.kafka.protocol.records import RunHeader
from nextclick.streams.kafka.protocol.run_topics import RunTopics

CLICKS_PER_FRAME = 4096
_LINGER_CLICKS = 64  # so many make a frame that need not wait for more


class FrameWriter:
    """Begins the run in topics that exist, or takes it up if they already hold it. Close it afterwards."""

    def __init__(self, topics: RunTopics, split: Split, command: str = "") -> None:
        history = split.history.log
        self.header = RunHeader(
            plan=Plan.of(split, command), history_digest=history.digest, history_items=len(history.item_ids)
        )
        self.position = Position(split.first_seq)
        """The end of what has been sent."""
        self._topics = topics
        self._run_id = self.header.run_id
        self._has_ended = False
        self._writer = TopicWriter(topics.clicks)
        with closing_on_failure(self):
            self._begin(split)

    @property
    def next_seq(self) -> int:
        return self.position.seq

    def send(self, events: Events, due: np.ndarray) -> None:
        """`due` has the `monotonic` time from which each click's latency counts."""
        if events.first_seq != self.next_seq:
            raise ValueError(f"expected click {self.next_seq}, not {events.first_seq}")
        if events.size:
            self._write_events(JournalBatch(events, due + (time() - monotonic()), self.position.outcomes))
        self.position = self.position.after(events)

    def flush(self) -> None:
        """Returns when the broker has everything sent so far."""
        self._writer.flush()

    def end(self) -> None:
        """Tells the workers that no click follows, and returns when the broker has everything."""
        if not self._has_ended:
            self._write(End(next_seq=self.next_seq))
            self._writer.flush()
            self._has_ended = True

    def close(self) -> None:
        self._writer.close()

    def _begin(self, split: Split) -> None:
        match open_run(self._topics, self._writer, self.header, split.history):
            case End(next_seq=next_seq):
                self.position = Position(next_seq)
                self._has_ended = True
            case Frame() as frame:
                self.position = JournalBatch.of(frame).end
                self._send_missing_outcomes(split)

    def _send_missing_outcomes(self, split: Split) -> None:
        """A producer that was killed may have sent its last click without all the outcomes that follow it."""
        last_click = split.events(self.next_seq - 1, self.next_seq)
        _, missing = last_click.split_rows(1 + self.position.outcomes)
        self.send(missing, np.zeros(0))

    def _write_events(self, batch: JournalBatch) -> None:
        if not write_if_small(self._writer, seal(batch.as_frame(), self._run_id), batch.events.size):
            for half in batch.split(batch.events.size // 2):
                self._write_events(half)

    def _write(self, record: Record) -> None:
        self._writer.write(seal(record, self._run_id))


def send_split(
    writer: FrameWriter,
    split: Split,
    speed: float,
    stop: Event | None = None,
    progress: Callable[[str, float], None] = lambda stage, fraction: None,
) -> None:
    """The clicks that the topic lacks, then the end mark, unless it is stopped."""
    stop = stop or Event()
    for clicks, due in batches(split, speed, stop=stop, start=writer.next_seq, size=CLICKS_PER_FRAME):
        writer.send(clicks, due)
        progress("Producing", (writer.next_seq - split.first_seq) / split.size)
        stop.wait(due[-1] + _linger_after(writer.next_seq - 1, split, speed) - monotonic())
    if writer.next_seq == len(split.log):
        writer.end()


def _linger_after(seq: int, split: Split, speed: float) -> float:
    """How long the frame after this click is held. It counts from when the click was due, so it adds to no backlog."""
    times = split.log.times[seq : seq + 1 + _LINGER_CLICKS]
    return min(LINGER_SECONDS, int(times[-1] - times[0]) / (SECOND * speed))


def produce_run(
    topics: RunTopics,
    split: Split,
    speed: float,
    replication_factor: int | None,
    command: str,
    progress: Callable[[str, float], None],
) -> int:
    """The producer as a role of its own. Returns how many clicks it sent, which is fewer after a restart."""
    split.require_test_clicks()
    topics.create(replication_factor)
    with closing(FrameWriter(topics, split, command)) as writer:
        start = writer.next_seq
        send_split(writer, split, speed, progress=progress)
    return len(split.log) - start
