from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextclick.recommenders.interface import RECENT_CLICKS
from nextclick.recommenders.neural.gru4rec.batches import session_parallel
from nextclick.recommenders.neural.hardware import CPU
from tests.recommenders.neural.support import sessions_of


def numbered(lengths):
    """Every click is on an item of its own."""
    items = iter(range(sum(lengths)))
    return [[next(items) for _ in range(length)] for length in lengths]


def followed(item_lists, batch_size):
    """The chains of clicks that states are carried along, in order of their start."""
    chains, rows = [], []
    for batch in session_parallel(sessions_of(item_lists), batch_size, CPU):
        previous, rows = rows, []
        assert len(batch.inputs) <= batch_size
        for item, target, parent in zip(*(column.tolist() for column in batch[:3]), strict=True):
            if not parent:
                chains.append([item])
            rows.append(previous[parent - 1] if parent else chains[-1])
            assert rows[-1][-1] == item
            rows[-1].append(target)
    return chains


@given(st.lists(st.integers(1, 9), min_size=1, max_size=30), st.integers(1, 8))
def test_a_state_follows_one_session_from_its_first_click_to_its_last(lengths, batch_size):
    item_lists = numbered(lengths)
    assert followed(item_lists, batch_size) == [items for items in item_lists if len(items) > 1]


@pytest.mark.parametrize("batch_size", [2, 32])
def test_the_epochs_last_sessions_are_not_dropped_when_they_no_longer_fill_a_batch(batch_size):
    item_lists = numbered([2, 2, 2, 3, 9])
    assert followed(item_lists, batch_size)[-2:] == item_lists[-2:]


def test_sessions_are_taken_in_order_of_their_start():
    by_last_click = sessions_of([[0, 1], [2, 3], [4, 5]]).take([2, 0, 1])
    assert [batch.inputs.item() for batch in session_parallel(by_last_click, 1, CPU)] == [0, 2, 4]


def test_a_bot_is_spread_over_the_batch_and_loses_no_pair():
    [bot] = numbered([5000])
    assert sum(1 for _ in session_parallel(sessions_of([bot]), 32, CPU)) < RECENT_CLICKS
    assert [pair for chain in followed([bot], 32) for pair in pairwise(chain)] == list(pairwise(bot))
