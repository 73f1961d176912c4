from hypothesis import given
from hypothesis import strategies as st

from nextclick.simulator.events.rows import EventRow
from nextclick.simulator.events.times import DAY, HOUR, MINUTE, SECOND
from nextclick.streams.kafka.ingest.merge import PartitionMerge, SourceRecord

NOW = 1000 * DAY / SECOND


class Partitions:
    def __init__(self, count, clock=0):
        self.merge = PartitionMerge(0, clock, lateness=2 * SECOND)
        self.count = count
        self.now = NOW
        self.offset = 0
        for partition in range(count):
            self.merge.watch(partition)

    def add(self, partition, *times, session=None):
        for time in times:
            self.offset += 1
            row = EventRow(session or f"s{self.offset}", "item", time)
            self.merge.add(partition, [SourceRecord(partition, self.offset, [row], self.now)])

    def wait(self, seconds, drained=None):
        """The times that are released then, with None for one that is not believed."""
        self.now += seconds
        for partition in range(self.count) if drained is None else drained:
            self.merge.drained(partition, self.now)
        return [None if record.is_ahead else record.rows[0].time for record in self.merge.release(self.now)]


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 5 * HOUR)), max_size=40), st.randoms())
def test_a_backlog_comes_out_in_order_however_its_partitions_are_read(clicks, random):
    times = sorted(time for _, time in clicks)
    unread = [sorted(time for own, time in clicks if own == partition) for partition in range(3)]
    partitions = Partitions(3)
    released = []
    while any(unread):
        partition = random.choice([partition for partition in range(3) if unread[partition]])
        partitions.add(partition, unread[partition].pop(0))
        released += partitions.wait(10, drained=[partition for partition in range(3) if not unread[partition]])
    for _ in range(len(clicks)):
        released += partitions.wait(10)
    assert released == times


def test_a_quiet_partition_is_waited_for_and_one_with_unread_records_is_never_quiet():
    partitions = Partitions(2)
    partitions.add(0, 10, 20)
    assert partitions.wait(1.9) == []
    assert partitions.wait(3600, drained=[0]) == []
    partitions.add(1, 15)
    assert partitions.wait(0, drained=[0]) == [10, 15]
    assert partitions.wait(0) == [20]


def test_a_device_with_a_wrong_clock_moves_no_clock_and_holds_nothing_up():
    partitions = Partitions(2)
    partitions.add(0, 10)
    partitions.add(0, *[3 * HOUR] * 10, session="wrong")
    partitions.add(0, 20, 40)
    partitions.add(1, 30)
    assert partitions.wait(2) == [10, *[None] * 10, 20, 30, 40]


def test_a_lone_leap_waits_for_the_next_record_of_its_partition():
    partitions = Partitions(2)
    partitions.add(0, 10, 300 * DAY)
    partitions.add(1, 20)
    assert partitions.wait(5) + partitions.wait(5) == [10, 20]
    partitions.add(0, 30)
    assert partitions.wait(5) == [None, 30]


def test_a_runs_first_clicks_may_be_few_and_long_after_the_cut():
    partitions = Partitions(3)
    partitions.add(0, 300 * DAY)
    partitions.add(1, 9 * DAY + HOUR)
    partitions.add(2, 9 * DAY)
    assert [time for _ in range(4) for time in partitions.wait(5)] == [9 * DAY, 9 * DAY + HOUR]


def test_live_traffic_may_pause_for_days_but_cannot_pass_the_wall_clock():
    wall = round(NOW * SECOND)
    partitions = Partitions(1, clock=wall - 3 * DAY)
    partitions.add(0, wall)
    assert partitions.wait(2) == [wall]
    partitions.add(0, *[wall + 10 * MINUTE] * 8)
    assert partitions.wait(0) == [None] * 8
