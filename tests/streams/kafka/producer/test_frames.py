from contextlib import closing

import numpy as np
import pytest

from nextclick.errors import InputError
from nextclick.simulator.replaying.options import load_split
from nextclick.streams.journal.records import Frame
from nextclick.streams.kafka.producer.frames import FrameWriter, send_split
from tests.replays import split_at
from tests.streams.kafka.roles import produce, produce_some, write


def frames_in(topics):
    decode = topics.clicks_decoder(topics.header())
    records = [decode(*record) for record in topics.clicks.read(0, topics.clicks.end())]
    return [record for record in records if isinstance(record, Frame)]


def sessions_in(topics):
    return [session for frame in frames_in(topics) for session in frame.sessions]


def test_a_restarted_producer_sends_only_what_the_topic_lacks(topics, split):
    produce_some(topics, split, 0)
    produce_some(topics, split, 100)
    assert [produce(topics, split), produce(topics, split)] == [split.size - 100, 0]
    assert sessions_in(topics) == split.events(split.first_seq, len(split.log)).sessions
    assert topics.vocabulary(topics.header()).ids == split.history.log.item_ids.to_list()


def test_another_run_cannot_take_the_name(topics, split, shop):
    produce_some(topics, split, 10)
    end = topics.clicks.end()
    for options, cause in [({"k": 5}, "another k"), ({"test_days": 2}, "another cut")]:
        with pytest.raises(InputError, match=cause):
            produce(topics, load_split(shop, options))
    assert topics.clicks.end() == end


@pytest.mark.parametrize(("name", "cause"), [("clicks", "not written by nextclick"), ("results", "already holds")])
def test_someone_elses_topic_is_left_alone(topics, split, name, cause):
    topics.create(None)
    write(getattr(topics, name), b"theirs")
    with pytest.raises(InputError, match=cause):
        produce(topics, split)
    assert topics.clicks.end() + topics.results.end() == 1


def test_a_topic_of_several_partitions_is_refused(topics, split):
    topics.connection.create_topic(topics.clicks.name, 2, None)
    with pytest.raises(InputError, match="2 partitions"):
        produce(topics, split)


def test_an_id_too_long_for_a_record_is_refused(topics):
    with pytest.raises(InputError, match="too long for Kafka"):
        produce(topics, split_at(5, (1, "A", 0), (2, "A", 5), (2, "B" * 500_000, 6)))


class Clock:
    """Stands in for `monotonic` and for the event that stops a producer. Only waiting moves it."""

    def __init__(self):
        self.now = 0.0

    def is_set(self):
        return False

    def wait(self, seconds):
        self.now += max(0, seconds)


def paced_frames(topics, monkeypatch, clicks_per_second):
    """For each frame of 300 evenly paced clicks, how long before it was sent each of its clicks was due."""
    clock = Clock()
    for name in ("simulator.protocol.pacing.monotonic", "streams.kafka.producer.frames.monotonic"):
        monkeypatch.setattr(f"nextclick.{name}", lambda: clock.now)
    monkeypatch.setattr("nextclick.streams.kafka.producer.frames.time", lambda: 0.0)
    split = split_at(1, ("old", "A", 0), *((number, "A", number + 1) for number in range(300)))
    topics.create(None)
    with closing(FrameWriter(topics, split)) as writer:
        send_split(writer, split, clicks_per_second, clock)
    return [-np.frombuffer(frame.due, "<f8") for frame in frames_in(topics)]


@pytest.mark.parametrize(
    ("clicks_per_second", "frames", "longest_wait"),
    [(2, (300, 300), 0), (100, (15, 18), 0.19), (1000, (5, 7), 0.063)],
)
def test_slow_clicks_share_a_frame_and_their_wait_counts(topics, monkeypatch, clicks_per_second, frames, longest_wait):
    waits = paced_frames(topics, monkeypatch, clicks_per_second)
    assert frames[0] <= len(waits) <= frames[1]
    assert len(np.concatenate(waits)) == 300
    assert np.concatenate(waits).max() == pytest.approx(longest_wait, abs=0.011)
