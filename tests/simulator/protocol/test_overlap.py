import pytest

from nextclick.errors import InputError
from nextclick.simulator.replaying.options import load_split
from tests.support import log_of

CLICKS = [(click // 4, click % 7, 541 * click) for click in range(480)]


def split_of(train, test, **options):
    return load_split(log_of(*train), {"test": log_of(*test), **options})


def test_a_log_that_holds_the_published_test_clicks_is_refused():
    with pytest.raises(InputError, match="the log holds 160 of the 160 test clicks"):
        split_of(CLICKS, CLICKS[320:], protocol="published")


@pytest.mark.parametrize("log_end", [330, 480])
def test_live_clicks_that_are_in_both_files_count_once(log_end):
    split = split_of(CLICKS[:log_end], CLICKS[320:])
    assert (split.first_seq, split.log.digest) == (320, log_of(*CLICKS).digest)
    assert f"count once: {log_end - 320}." in split.log.notes[-1]


def test_a_leave_one_out_split_is_refused_with_the_way_to_get_its_figure():
    with pytest.raises(InputError, match=r"does not follow the log, which has 357 other clicks.*--score last"):
        split_of([click for place, click in enumerate(CLICKS) if place % 4 != 3], CLICKS[3::4])
