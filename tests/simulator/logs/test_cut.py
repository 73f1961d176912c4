import pytest

from nextclick.errors import InputError
from nextclick.simulator.logs.cut import default_cut
from nextclick.simulator.logs.reader import read_log
from nextclick.simulator.times import DAY, format_time
from tests.support import START, log_of

BUSY_HOUR = [(1, 1, 0)] * 200


def test_the_cut_is_test_days_before_the_last_click():
    cut, reason = default_cut(log_of((1, 1, 0), (1, 1, 500_000)), 1.5)
    assert cut == START + 500_000_000 - 1.5 * DAY
    assert reason == f"The cut is {format_time(cut)}, 1.5 days before the last click."


def test_stragglers_do_not_move_the_cut():
    cut, reason = default_cut(log_of(*BUSY_HOUR, (2, 1, 900_000)))
    assert cut == START - DAY
    assert "ignores 1 straggler up to" in reason


def test_an_hour_with_one_percent_of_the_peak_is_busy():
    assert default_cut(log_of(*BUSY_HOUR, (2, 1, 900_000), (3, 1, 900_000)))[0] == START + 900_000_000 - DAY


@pytest.mark.parametrize("days", [0, -1, float("nan"), float("inf")])
def test_impossible_test_days_are_refused(days):
    with pytest.raises(InputError, match="--test-days"):
        default_cut(log_of(*BUSY_HOUR), days)


def test_globo_is_cut_a_day_before_its_traffic_ends(shared_data):
    cut, reason = default_cut(read_log(shared_data / "globo"))
    assert format_time(cut) == "2017-10-16T03:59:49.416Z"
    assert "stragglers up to 2017-11-13" in reason
