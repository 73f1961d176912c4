"""Puts the records of several partitions into one order of event time. It knows nothing of Kafka."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable
from itertools import islice
from operator import attrgetter

import msgspec

from nextclick.simulator.events.rows import EventRow
from nextclick.simulator.events.times import DAY, MINUTE, SECOND
from nextclick.simulator.protocol.sessions import FOREVER

SMALL_STEP = MINUTE
"""A time that is further ahead than this needs other records to bear it out."""
LONE_STEP = DAY
"""A record this near to the others, or to the wall clock, is believed once there is nothing else to read."""
_WITNESSES = 5


class SourceRecord(msgspec.Struct, gc=False):
    partition: int
    offset: int
    rows: list[EventRow] | None
    """None if it is unreadable, and empty if it has no event for the run."""
    arrived: float
    """When it was read, in seconds since 1970."""
    due: float = 0.0
    """From when its latency counts, likewise."""
    order: int = 0
    """The event time at which it takes its turn. It never falls within a partition."""
    is_ahead: bool = False
    """Its time is not to be believed."""
    n_lost: int = 0
    """If not 0, it stands for so many offsets up to its own, which retention deleted before they were read."""


_BY_ORDER = attrgetter("order")


class _Partition:
    def __init__(self, start: int) -> None:
        self.reached = start
        """The latest time in it that is believed."""
        self.ready: list[SourceRecord] = []
        self.doubtful: deque[SourceRecord] = deque()
        """From the first record whose time cannot be judged yet."""
        self.drained_at = 0.0
        """Whatever it held at this moment has been read."""


class PartitionMerge:
    """A partition's records leave in their own order, so one offset per partition says what has left.

    A record leaves when every other partition has passed its time, or has had nothing earlier for `lateness` after
    the record was read. So a partition with unread records is waited for, however long that takes.
    """

    def __init__(self, cut: int, clock: int, lateness: int) -> None:
        """All are in milliseconds. The clock is at the cut until the run has an event."""
        self._cut = cut
        self._clock = clock
        self._lateness = lateness / SECOND
        self._partitions: dict[int, _Partition] = {}
        self._released_at = 0.0

    def watch(self, partition: int) -> None:
        self._partitions.setdefault(partition, _Partition(self._clock))

    @property
    def n_waiting(self) -> int:
        return sum(len(partition.ready) + len(partition.doubtful) for partition in self._partitions.values())

    def n_ready(self, partition: int) -> int:
        return len(self._partitions[partition].ready)

    def add(self, partition: int, records: Iterable[SourceRecord]) -> None:
        self._partitions[partition].doubtful.extend(records)

    def drained(self, partition: int, when: float) -> None:
        """Says that every record that the partition had at that moment has been added."""
        self._partitions[partition].drained_at = when

    def release(self, now: float) -> list[SourceRecord]:
        """The records whose turn has come, in order."""
        partitions = self._partitions.values()
        for partition in partitions:
            self._judge_times(partition, now)
        limit = min(map(self._passed_by, partitions))
        released: list[SourceRecord] = []
        for partition in partitions:
            count = bisect_right(partition.ready, max(limit, self._clock), key=_BY_ORDER)
            released += partition.ready[:count]
            del partition.ready[:count]
        if released:
            released.sort(key=_BY_ORDER)
            self._clock = max(self._clock, released[-1].order)
            self._released_at = now
        return released

    def _passed_by(self, partition: _Partition) -> int:
        """The time up to which nothing more is expected of this partition."""
        waited_for = partition.drained_at - self._lateness
        passed = partition.reached
        for other in self._partitions.values():
            if count := bisect_right(other.ready, waited_for, key=attrgetter("arrived")):
                passed = max(passed, other.ready[count - 1].order)
        return min(passed, self._first_doubtful_time(partition, waited_for))

    def _first_doubtful_time(self, partition: _Partition, waited_for: float) -> int:
        if not partition.doubtful:
            return FOREVER
        first = partition.doubtful[0]
        return _time_of(first) if first.arrived <= waited_for else partition.reached

    def _judge_times(self, partition: _Partition, now: float) -> None:
        doubtful = partition.doubtful
        reached = max(partition.reached, self._clock)
        while doubtful:
            record = doubtful[0]
            if record.rows:
                time = _time_of(record)
                if time > reached + SMALL_STEP:
                    is_ahead = self._is_ahead(partition, reached, now)
                    if is_ahead is None:
                        break
                    record.is_ahead = is_ahead
                if time > reached and not record.is_ahead:
                    reached = time
            record.order = reached
            partition.ready.append(doubtful.popleft())
        partition.reached = reached

    def _is_ahead(self, partition: _Partition, reached: int, now: float) -> bool | None:
        """Judges a jump in time at the partition's first doubtful record. None means that it is too early to say."""
        record = partition.doubtful[0]
        time = _time_of(record)
        furthest = max(self._clock, *(other.reached for other in self._partitions.values()))
        wall_time = now * SECOND
        if furthest <= wall_time + SMALL_STEP < time:  # the others keep to the wall clock, and this one is past it
            return True

        votes = list(islice(_votes_against(partition.doubtful, reached), _WITNESSES))
        has_waited = record.arrived <= partition.drained_at - self._lateness
        if len(votes) == _WITNESSES or (votes and has_waited):
            return 2 * sum(votes) >= len(votes)
        if not has_waited:
            return None

        # Nothing follows it in its partition, which leaves the other partitions and the wall clock.
        if time <= furthest + SMALL_STEP:
            return False
        partitions = self._partitions.values()
        if self._released_at > now - self._lateness or any(other.ready for other in partitions):
            return None
        earliest = min(_time_of(other.doubtful[0]) for other in partitions if other.doubtful and other.doubtful[0].rows)
        is_the_runs_first = furthest == self._cut and time == earliest
        is_near = time <= furthest + LONE_STEP or abs(time - wall_time) <= LONE_STEP
        return False if is_the_runs_first or is_near else None


def _time_of(record: SourceRecord) -> int:
    rows = record.rows or ()
    return rows[0].time if len(rows) == 1 else max(row.time for row in rows)


def _votes_against(records: deque[SourceRecord], reached: int) -> Iterable[bool]:
    """Whether each later record goes on from where the partition was, and not from the first record's time.

    A late record has no vote, and a device with a wrong clock cannot vouch for itself.
    """
    claimed = _time_of(records[0])
    sessions = {row.session for row in records[0].rows or ()}
    for record in islice(records, 1, None):
        if record.rows and (time := _time_of(record)) >= reached - SMALL_STEP:
            is_earlier = time < claimed - SMALL_STEP
            if is_earlier or record.rows[0].session not in sessions:
                yield is_earlier
