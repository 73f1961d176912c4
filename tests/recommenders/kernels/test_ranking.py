import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nextclick.recommenders.kernels.ranking import item_key, select_largest


@given(st.lists(st.integers(0, 2**62), unique=True, max_size=400), st.integers(0, 420), st.booleans())
def test_select_largest_agrees_with_sorting(values, k, in_order):
    keys = np.array(sorted(values) if in_order else values, np.int64)
    count = select_largest(keys, k)
    assert sorted(keys[:count], reverse=True) == sorted(values, reverse=True)[:k]


def test_sums_that_differ_only_by_rounding_tie_and_the_earlier_item_wins():
    assert 0.1 + 0.2 > 0.3
    assert item_key(0.3, 4) > item_key(0.1 + 0.2, 5) > item_key(0.29999, 0)
