import numpy as np
import pytest

from nextclick.simulator.scoring.intervals import Sample
from nextclick.simulator.scoring.lift import lift_of


def test_the_interval_is_that_of_leaving_out_each_session_in_turn():
    random = np.random.default_rng(0)
    sessions = np.sort(random.integers(0, 60, 600))
    ours, theirs = random.random((2, 600)) * [[1.2], [1]]
    lift = lift_of(Sample(sessions), ours, theirs)
    without = [ours[sessions != each].sum() / theirs[sessions != each].sum() for each in range(60)]
    assert lift.value == pytest.approx(ours.sum() / theirs.sum() - 1)
    assert lift.high - lift.value == pytest.approx(2.001 * np.sqrt(59 * np.var(without)), rel=1e-3)


def test_the_interval_covers_the_true_lift_about_95_times_in_100():
    random = np.random.default_rng(0)
    sample = Sample(np.repeat(np.arange(300), 4))
    covered = 0
    for _ in range(1000):
        ease = np.repeat(random.random(300), 4)
        ours, theirs = (random.random((2, 1200)) < ease * [[0.6], [0.5]]).astype(float)
        lift = lift_of(sample, ours, theirs)
        covered += lift.low <= 0.2 <= lift.high
    assert 930 <= covered <= 970


def test_there_is_no_lift_over_nothing_and_no_interval_on_a_few_hits():
    sample = Sample(np.arange(100))
    assert lift_of(sample, np.ones(100), np.zeros(100)) is None
    lift = lift_of(sample, np.ones(100), (np.arange(100) < 10) * 1.0)
    assert (lift.value, lift.low) == (9, None)
