from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextclick.errors import InputError
from nextclick.simulator.events.batch import VIEW, Events
from nextclick.streams.journal.batch import JournalBatch
from nextclick.streams.journal.envelope import Decoder, seal
from nextclick.streams.journal.feed import Bookmark, EventFeed
from nextclick.streams.journal.records import JournalRecord, Position, Takeover

RUN = b"12345678"
START = Bookmark(Position(10), n_items=1)


class Records:
    """A journal in memory."""

    def __init__(self, records):
        self.values = [seal(record, RUN) for record in records]

    def reader(self, offset):
        self.offset = offset
        return self

    def poll(self, seconds):
        records = list(enumerate(self.values))[self.offset : self.offset + 3]
        self.offset += len(records)
        return records

    def close(self):
        pass


def feed_of(records, start=START):
    return closing(EventFeed(Records(records), Decoder("the journal", JournalRecord, RUN), start))


def batch_of(kinds, session="s"):
    """Each click shows a new item, and each outcome is on the latest one."""
    kinds = np.array(kinds, np.uint8)
    is_click = kinds == VIEW
    rows = range(len(kinds))
    new_item_ids = [f"item {number}" for number in range(is_click.sum())]
    items = is_click.cumsum(dtype=np.int32)
    sessions = [f"{session}{row}" for row in rows]
    events = Events(10, sessions, items, np.array(rows), is_click, new_item_ids, kinds, [f"v{row}" for row in rows])
    return JournalBatch(events, np.arange(is_click.sum(), dtype=float))


def part(batch, start, end):
    return batch.split(end)[0].split(start)[1]


def plain(batch):
    return [field.tolist() if isinstance(field, np.ndarray) else field for field in (*batch.events, batch.due)]


@given(st.lists(st.integers(0, 2), min_size=1, max_size=30), st.data())
def test_overlapping_frames_and_restarts_give_each_event_once(kinds, data):
    whole = batch_of(kinds)
    frames = []
    sent = 0
    while sent < len(kinds):
        start = data.draw(st.integers(max(0, sent - 4), sent))
        end = data.draw(st.integers(start + 1, min(len(kinds), start + 6)))
        frames.append(part(whole, start, end).as_frame())
        sent = max(sent, end)
    taken = []
    bookmark = START
    while bookmark.offset < len(frames):
        with feed_of(frames, bookmark) as feed:
            taken += filter(None, (feed.take(data.draw(st.integers(1, 5)), 0) for _ in range(2)))
            bookmark = feed.bookmark
    assert plain(JournalBatch.concatenate(taken)) == plain(whole)


def test_a_missing_frame_of_outcomes_is_noticed():
    whole = batch_of([0, 1, 2, 0])
    frames = [part(whole, 0, 1).as_frame(), part(whole, 3, 4).as_frame()]
    with feed_of(frames) as feed, pytest.raises(InputError, match=r"record 1 of the journal .* missing"):
        feed.take(10, 0)


def test_a_take_can_stop_between_a_click_and_its_outcomes():
    with feed_of([batch_of([0, 1, 0, 2, 2, 0]).as_frame()]) as feed:
        assert feed.take(10, 0, until=Position(12)).events.kinds.tolist() == [0, 1, 0]
        assert feed.take(10, 0).events.kinds.tolist() == [2, 2, 0]


def test_a_writer_that_has_been_taken_over_is_ignored():
    old = batch_of([0, 0, 0], "old")
    new = batch_of([0, 0, 0], "new")
    records = [
        part(old, 0, 1).as_frame(b"first"),
        Takeover(),
        part(old, 1, 3).as_frame(b"stale"),
        part(new, 1, 2).as_frame(b"second", writer=1),
    ]
    with feed_of(records) as feed:
        assert [session for batch in feed.batches_before(4) for session in batch.events.sessions] == ["old0", "new1"]
        assert feed.bookmark.note == b"second"
