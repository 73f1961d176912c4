import pytest

from nextclick.errors import InputError
from nextclick.simulator.events.times import DAY, format_time
from nextclick.simulator.protocol.cut import default_cut, without_misdated_end
from nextclick.simulator.reading.reader import read_log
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
    assert default_cut(log_of(*BUSY_HOUR, (2, 1, 90_000), (3, 1, 90_000)))[0] == START + 90_000_000 - DAY


THREE_DAYS = [(click // 4, click % 7, 541 * click) for click in range(480)]
YEAR = 365 * 86_400


@pytest.mark.parametrize("early", [[], [("y", 1, -30 * YEAR)]])
@pytest.mark.parametrize("late", [[7 * YEAR, 7 * YEAR + 20], [9 * 86_400, YEAR, 2 * YEAR, 5 * YEAR]])
def test_a_few_clicks_dated_far_ahead_do_not_move_a_small_logs_cut(early, late):
    log = log_of(*early, *THREE_DAYS, *(("z", 1, seconds) for seconds in late))
    assert default_cut(log)[0] == default_cut(log_of(*THREE_DAYS))[0]
    assert len(without_misdated_end(log)) == len(early) + 480


def test_real_traffic_after_an_outage_is_not_taken_for_misdated():
    resumed = [(session, item, seconds + 30 * 86_400) for session, item, seconds in THREE_DAYS[:160]]
    log = log_of(*THREE_DAYS, *resumed)
    assert default_cut(log)[0] == log.times[-1] - DAY


@pytest.mark.parametrize(("step", "days", "replayed"), [(86_400, 1, 6), (86_400, 2, 12), (3600, 1, 24 * 6)])
def test_a_log_of_bare_dates_or_hours_replays_just_its_last_days(step, days, replayed):
    log = log_of(*((place, click, place * step) for place in range(50) for click in range(6)))
    assert len(log) - log.index_at(default_cut(log, days)[0]) == replayed


@pytest.mark.parametrize("days", [0, -1, float("nan"), float("inf")])
def test_impossible_test_days_are_refused(days):
    with pytest.raises(InputError, match="--test-days"):
        default_cut(log_of(*BUSY_HOUR), days)


def test_globo_is_cut_a_day_before_its_traffic_ends(shared_data):
    cut, reason = default_cut(read_log(shared_data / "globo"))
    assert format_time(cut) == "2017-10-16T03:59:49.416Z"
    assert "stragglers up to 2017-11-13" in reason
