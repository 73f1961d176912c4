import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextclick.recommenders.kernels.ranking import empty_ranking, item_key, select_largest, write_best


@given(st.lists(st.integers(0, 2**62), unique=True, max_size=400), st.integers(0, 420), st.booleans())
def test_select_largest_agrees_with_sorting(values, k, in_order):
    keys = np.array(sorted(values) if in_order else values, np.int64)
    count = select_largest(keys, k)
    assert sorted(keys[:count], reverse=True) == sorted(values, reverse=True)[:k]


@pytest.mark.parametrize("k", [20, 600, 5000])
def test_write_best_agrees_with_sorting_at_any_depth(k):
    scores = np.random.default_rng(0).integers(1, 300, 2000)
    items, written = empty_ranking(1, k)
    write_best(np.array([item_key(float(score), item) for item, score in enumerate(scores)]), items[0], written[0])
    best = np.argsort(-scores, kind="stable")[:k]
    assert items[items >= 0].tolist() == best.tolist()
    assert written[items >= 0].tolist() == scores[best].tolist()


def test_sums_that_differ_only_by_rounding_tie_and_the_earlier_item_wins():
    assert 0.1 + 0.2 > 0.3
    assert item_key(0.3, 4) > item_key(0.1 + 0.2, 5) > item_key(0.29999, 0)
