from hypothesis import given
from hypothesis import strategies as st

from nextclick.simulator.events.merge import merge_logs
from tests.support import log_of

clicks = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=10)


@given(clicks, clicks)
def test_merging_equals_reading_both_as_one(first, second):
    merged, from_second = merge_logs(log_of(*first), log_of(*second))
    assert merged.digest == log_of(*first, *second).digest
    assert merged.take(from_second).digest == log_of(*second).digest
    assert merged.take(~from_second).digest == log_of(*first).digest


def test_the_notes_of_both_logs_are_kept():
    log = log_of((1, 1, 0))
    assert merge_logs(log.noting("A.", "B."), log.noting("B.", "C."))[0].notes == ("A.", "B.", "C.")
