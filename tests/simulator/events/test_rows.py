from typing import get_args

import msgspec

from nextclick.simulator.events.batch import KINDS
from nextclick.simulator.events.rows import BatchBuilder, EventRow, Kind, rows_of


def batch_of(builder, *rows):
    for row in rows:
        builder.add(row, row.time)
    return builder.build()


def test_rows_come_back_from_their_batch():
    rows = [EventRow("s", "new", 1, visitor="v"), EventRow("s", "new", 2, "cart", price=4.5), EventRow("t", "old", 3)]
    events = batch_of(BatchBuilder(["old"], 5), *rows)
    assert (events.first_seq, events.new_item_ids, events.scored.tolist()) == (5, ["new"], [True, False, True])
    assert rows_of(events, ["old", "new"]) == rows


def test_only_clicks_take_a_seq_and_number_an_item():
    builder = BatchBuilder(["old"], 5)
    assert not builder.add(EventRow("s", "unclicked", 1, "purchase"), 1)
    batch_of(builder, EventRow("s", "old", 1, "cart"), EventRow("s", "old", 2))
    later = batch_of(builder, EventRow(7, 8, 3))
    assert (later.first_seq, later.sessions, later.items.tolist(), later.new_item_ids) == (6, ["7"], [1], ["8"])


def test_plain_clicks_carry_no_optional_column():
    row = EventRow("s", "i", 1)
    assert msgspec.json.encode(row) == b'{"session":"s","item":"i","time":1}'
    assert set(batch_of(BatchBuilder([], 0), row).columns()) == {"sessions", "items", "times", "scored"}


def test_a_row_can_have_every_kind():
    assert get_args(Kind) == KINDS
