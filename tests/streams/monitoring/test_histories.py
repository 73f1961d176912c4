import numpy as np
import pytest

from nextclick.simulator.events.times import DAY, SECOND
from nextclick.simulator.scoring.steps import GRADE, Grades
from nextclick.streams.monitoring.dashboard.accuracy import SLICES, AccuracyHistory
from nextclick.streams.monitoring.dashboard.pace import MOST_READINGS, PaceHistory

CLICKS = 100_000
SEQS = np.arange(CLICKS)


def curves_of(times, batches):
    """Of one model that hits at rank 2 in the first half of the run, and misses in the second."""
    history = AccuracyHistory(first_seq=500, n_models=1, k=20)
    for rows in batches:
        clicks = np.zeros(len(rows), GRADE)
        clicks["seq"], clicks["time"] = 500 + rows, times[rows]
        history.add(Grades(clicks, [], None, np.where(rows < CLICKS // 2, 2, 0)[:, None]))
    return history.curves()


def test_the_rolling_figure_follows_a_change_and_the_cumulative_one_averages_it():
    curves = curves_of(SEQS * SECOND, np.split(SEQS, 100))
    assert SLICES // 2 <= len(curves.times) <= SLICES
    assert curves.times[0] < CLICKS * SECOND / 100
    assert curves.rolling["mrr"][0, [0, -1]].tolist() == [0.5, 0]
    assert curves.cumulative["mrr"][0, [0, -1]].tolist() == [0.5, 0.25]


def test_shards_may_report_in_any_order():
    in_order, by_shard = (curves_of(SEQS * SECOND, batches) for batches in ([SEQS], [SEQS[1::2], SEQS[::2]]))
    np.testing.assert_equal(in_order, by_shard)


def test_stragglers_do_not_stretch_the_time_axis():
    curves = curves_of(np.where(SEQS < CLICKS - 900, SEQS * SECOND, 30 * DAY), [SEQS])
    assert 0.98 * CLICKS * SECOND < curves.times[-1] < CLICKS * SECOND


def test_pace_covers_a_long_run_in_a_bounded_number_of_periods():
    history, latencies = PaceHistory(), np.append(np.full(97, 0.002), [0.3] * 3)
    for second in range(10_000):
        history.add(second, latencies)
    periods = history.periods(None)
    assert MOST_READINGS // 2 <= len(periods) <= MOST_READINGS
    assert periods[-1].elapsed == pytest.approx(9999, abs=1)
    for pace in (*periods, history.overall()):
        assert pace[1:] == pytest.approx((100, 0.002, 0.3, 0.3), rel=0.05)


def test_a_stall_shows_while_it_lasts():
    history = PaceHistory()
    for second in range(5):
        history.add(second, np.full(100, 0.5))
    assert history.periods(4.5)[-1].clicks_per_second == 100
    assert history.periods(30)[-1][1:3] == (0, None)
    assert history.periods(30, lag=26)[-1].lag == 26


def test_pace_with_a_span_keeps_the_latest_stretch_in_as_much_detail_however_long_the_run():
    history = PaceHistory(span=600)
    for second in range(20_000):
        history.add(second, np.full(1 if second < 19_000 else 5, 0.002))
    periods = history.periods()
    assert MOST_READINGS // 3 <= len(periods) <= MOST_READINGS
    assert 580 < periods[-1].elapsed < 620
    assert {period.clicks_per_second for period in periods} == {5}
