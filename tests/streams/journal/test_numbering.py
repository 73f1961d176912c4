import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextclick.errors import InputError
from nextclick.simulator.events.batch import Events
from nextclick.simulator.events.rows import BatchBuilder, EventRow, rows_of, unnumbered_events
from nextclick.streams.journal import numbering
from nextclick.streams.journal.batch import JournalBatch
from nextclick.streams.journal.envelope import Decoder
from nextclick.streams.journal.numbering import NumberingFeed
from nextclick.streams.journal.records import JournalRecord
from tests.streams.journal.test_feed import RUN, START, Records, batch_of, feed_of, part


def unnumbered(rows):
    events = unnumbered_events(rows, [row.time for row in rows], START.position.seq)
    return JournalBatch(events, np.zeros(events.n_clicks))


def numbering_feed(frames, start=START, item_ids=("old",)):
    return NumberingFeed(Records(frames), Decoder("the journal", JournalRecord, RUN), start, item_ids)


@given(st.lists(st.tuples(st.sampled_from(["old", *"abcd"]), st.sampled_from(["view", "cart"])), min_size=1), st.data())
def test_items_get_the_same_numbers_whatever_the_frames_and_restarts(events, data):
    rows = [EventRow("s", item, time, kind) for time, (item, kind) in enumerate(events)]
    builder = BatchBuilder(["old"], START.position.seq)
    kept = [row for row in rows if builder.add(row, row.time)]
    size = data.draw(st.integers(1, 5))
    frames = [part(unnumbered(rows), start, start + size).as_frame() for start in range(0, len(rows), size)]

    item_ids = ["old"]
    taken = []
    bookmark = START
    while bookmark.offset < len(frames):
        feed = numbering_feed(frames, bookmark, item_ids)
        for _ in range(2):
            if batch := feed.take(data.draw(st.integers(1, 4)), seconds=0):
                assert batch.events.first_seq == START.position.seq + sum(earlier.n_clicks for earlier in taken)
                item_ids += batch.events.new_item_ids
                taken.append(batch.events)
        bookmark = feed.bookmark
    assert item_ids == list(builder.item_numbers)
    assert rows_of(Events.concatenate(taken), item_ids) == kept


def test_each_kind_of_feed_refuses_the_others_frames():
    with pytest.raises(InputError, match="an item has no id"):
        numbering_feed([batch_of([0]).as_frame()]).take(1, seconds=0)
    with feed_of([unnumbered([EventRow("s", "a", 0)]).as_frame()]) as feed, pytest.raises(InputError, match="no id"):
        feed.take(1, seconds=0)


def test_too_many_items_name_the_likely_cause(monkeypatch):
    monkeypatch.setattr(numbering, "MAX_ITEMS", 2)
    feed = numbering_feed([unnumbered([EventRow("s", item, 0) for item in "ab"]).as_frame()])
    assert feed.take(1, seconds=0).events.new_item_ids == ["a"]
    with pytest.raises(InputError, match="check --item-col"):
        feed.take(1, seconds=0)
