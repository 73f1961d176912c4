import numpy as np
import pytest

from nextclick.simulator.scoring.intervals import Estimate, Sample
from nextclick.simulator.scoring.lift import lift_of


def test_at_each_end_the_model_is_just_told_apart_from_the_baseline_so_lifted():
    random = np.random.default_rng(0)
    sample = Sample(np.sort(random.integers(0, 60, 600)))
    ours, theirs = random.random((2, 600)) * [[1.2], [1]]
    lift = lift_of(sample, ours, theirs)
    assert lift.value == pytest.approx(ours.sum() / theirs.sum() - 1)
    assert sample.mean(ours - (1 + lift.low) * theirs).low == pytest.approx(0, abs=1e-12)
    assert sample.mean(ours - (1 + lift.high) * theirs).high == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(("n_sessions", "baseline_hr"), [(300, 0.25), (50, 0.12)])
def test_the_interval_covers_the_true_lift_about_95_times_in_100_even_with_a_dozen_hits(n_sessions, baseline_hr):
    random = np.random.default_rng(0)
    sample = Sample(np.repeat(np.arange(n_sessions), 2))
    covered = []
    for _ in range(1000):
        chance = 2 * baseline_hr * np.repeat(random.random(n_sessions), 2)
        ours, theirs = (random.random((2, 2 * n_sessions)) < chance * [[1.5], [1]]).astype(float)
        lift = lift_of(sample, ours, theirs)
        if lift.low is not None:
            covered.append(lift.low <= 0.5 <= lift.high)
    assert len(covered) > 950
    assert 0.93 <= np.mean(covered) <= 0.97


def test_there_is_no_lift_over_nothing_and_no_interval_over_what_may_be_nothing():
    sample = Sample(np.arange(100))
    assert lift_of(sample, np.ones(100), np.zeros(100)) is None
    assert lift_of(sample, np.ones(100), (np.arange(100) < 2) * 1.0) == Estimate(pytest.approx(49))
