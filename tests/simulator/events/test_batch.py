from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from nextclick.simulator.events.batch import CART, PURCHASE, VIEW, Events
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Period, split_log
from tests.replays import served_lists
from tests.support import START, log_of


def with_outcomes(log, *outcomes):
    rows = [(session, item, START + seconds * 1000, kind) for session, item, seconds, kind in outcomes]
    schema = {"session": pl.String, "item": pl.String, "time": pl.Int64, "kind": pl.UInt8}
    return replace(log, outcomes=pl.DataFrame(rows, schema, orient="row"))


@pytest.fixture
def events():
    log = log_of(("h", "A", 0), ("s", "A", 10), ("t", "B", 20), ("s", "C", 30))
    log = replace(log, details=pl.DataFrame({"visitor": [7, 7, None, 7]}))
    log = with_outcomes(log, ("s", "A", 10, CART), ("s", "C", 15, CART), ("t", "X", 21, CART), ("s", "A", 40, PURCHASE))
    return split_log(log, Rules(), Period(cut=START + 5000)).events(1, 4)


def plain(events):
    return {name: list(values) for name, values in events.columns().items()}, events.first_seq, events.new_item_ids


def test_outcomes_on_items_already_clicked_travel_between_the_clicks(events):
    assert events.kinds.tolist() == [VIEW, CART, VIEW, VIEW, PURCHASE]
    assert (events.sessions, events.items.tolist()) == (["s", "s", "t", "s", "s"], [0, 0, 1, 2, 0])
    assert (events.n_clicks, events.clicks.visitors) == (3, ["7", "", "7"])


@pytest.mark.parametrize(("n_clicks", "rows"), [(0, 0), (1, 2), (2, 3), (3, 5)])
def test_a_split_batch_keeps_outcomes_with_their_click_and_joins_up_again(events, n_clicks, rows):
    earlier, later = events.split(n_clicks)
    assert (earlier.size, later.first_seq) == (rows, 1 + n_clicks)
    assert earlier.new_item_ids == ["B", "C"][: max(0, n_clicks - 1)]
    assert plain(Events.concatenate([earlier, later])) == plain(events)


def test_every_column_survives_encoding(events):
    assert plain(Events.decoded(events.encoded())) == plain(events)


def test_columns_of_different_lengths_are_refused(events):
    with pytest.raises(ValueError, match="differ in length"):
        Events.decoded(events.encoded() | {"visitors": ["7"]})


def test_outcomes_change_no_list(shop):
    carts = shop.to_frame().gather_every(3).with_columns(pl.col("time") + 70_000, kind=pl.lit(CART, pl.UInt8))
    split = split_log(replace(shop, outcomes=carts), Rules())
    assert sum(np.count_nonzero(events.kinds) for events, _ in batches(split)) > 100
    assert served_lists(split, "stan") == served_lists(split_log(shop, Rules()), "stan")
