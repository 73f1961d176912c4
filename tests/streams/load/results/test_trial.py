import numpy as np
import pytest
from hdrh.histogram import HdrHistogram

from nextclick.errors import InputError
from nextclick.streams.load.results.requirements import parse_requirement
from nextclick.streams.load.results.responses import Responses
from nextclick.streams.load.results.trial import judge
from nextclick.streams.load.traffic.workload import Workload

DEADLINE, TIMEOUT = 0.1, 5


def trial_of(latencies, *require, ranks=0, lags=0.0):
    """Of 1,000 requests a second, all graded."""
    size = len(latencies)
    zeros = np.zeros(size, np.int64)
    workload = Workload(np.arange(size) / 1000, zeros, zeros, zeros, zeros, size / 1000, ["item"], {}, 0)
    responses = Responses(size)
    responses.latencies[:], responses.ranks[:], responses.lags[:] = latencies, ranks, lags
    return judge("", workload, responses, [parse_requirement(text, TIMEOUT) for text in require], DEADLINE, TIMEOUT)


def test_a_stall_of_one_second_in_ten_gives_a_p99_of_900_ms():
    due = np.arange(10_000) / 1000
    trial = trial_of(np.where((due >= 4) & (due < 5), 5 - due, 0.001), ranks=1)
    assert trial.latency_ms["p99"] == pytest.approx(900, rel=0.005)
    assert trial.latency_ms["p50"] == pytest.approx(1, rel=0.005)
    assert (trial.hr, trial.hr_of_answered) == (pytest.approx(0.91, abs=0.001), 1)
    assert [round(window.throughput, -2) for window in trial.windows[7:12]] == [1000, 0, 0, 3000, 1000]
    assert HdrHistogram.decode(trial.latency_histogram).get_value_at_percentile(99) / 1000 == trial.latency_ms["p99"]


def test_a_late_or_lost_answer_is_a_miss():
    trial = trial_of([0.01, 0.1, 0.101, np.inf, 0.01], ranks=[1, 4, 1, 0, 0])
    assert (trial.hr, trial.mrr, trial.in_time, trial.errors) == (2 / 5, 1.25 / 5, 3 / 5, 1 / 5)
    assert (trial.hr_of_answered, trial.mrr_of_answered) == (3 / 4, 2.25 / 4)


def test_quick_refusals_do_not_pass_for_low_latency():
    trial = trial_of([0.001] * 90 + [np.inf] * 10, "p99<50ms")
    assert (trial.verdict, trial.latency_ms["p99"]) == ("failed", 5000)


@pytest.mark.parametrize(
    ("requirement", "met"),
    [
        ("p99<50ms", True),
        ("P99.9 < 0.01s", False),
        ("max<=19000us", False),
        ("errors<=0", True),
        ("in_time>=100%", True),
        ("hr>=60%", True),
        ("mrr>0.5", False),
        ("throughput>900/s", True),
    ],
)
def test_requirements_compare_in_their_units(requirement, met):
    assert trial_of([0.02] * 1000, requirement, ranks=2).verdict == ("passed" if met else "failed")


@pytest.mark.parametrize(
    ("requirement", "cause"),
    [
        ("p99x<50ms", "names no metric"),
        ("hitrate>0.5", "names no metric"),
        ("p99<50", "another unit"),
        ("hr>5ms", "another unit"),
        ("errors<1", "is a share"),
        ("hr>60", "is a share"),
        ("p99<5s", "longer --timeout"),
        ("p99>50ms", "turn it round"),
        ("hr<=0.6", "turn it round"),
        ("p99", "not a requirement"),
        ("hr>nan", "not a requirement"),
    ],
)
def test_a_requirement_that_cannot_be_meant_is_an_error(requirement, cause):
    with pytest.raises(InputError, match=cause):
        parse_requirement(requirement, TIMEOUT)


@pytest.mark.parametrize(
    ("latency", "lag", "require", "verdict"),
    [
        (0.05, 0.03, [], "generator_behind"),
        (0.012, 0.01, ["p99<5ms"], "generator_behind"),
        (0.02, 0.01, ["p99<5ms"], "failed"),
        (0.012, 0.01, ["p99<50ms"], "passed"),
    ],
)
def test_the_target_is_not_blamed_for_the_generators_lag(latency, lag, require, verdict):
    assert trial_of([latency] * 100, *require, lags=lag).verdict == verdict
