import numpy as np
import pytest

from nextclick.simulator.scoring.significance import LEVEL, compare_over_folds, holm

SESSION_NOISE = 0.002


@pytest.mark.parametrize(
    ("freedom", "tails", "t"), [(1, 0.05, 12.706), (2, 0.05, 4.303), (4, 0.01, 4.604), (4, 0.001, 8.610), (60, 0.05, 2)]
)
def test_p_values_match_the_table_of_students_distribution(freedom, tails, t):
    folds = freedom + 1
    test = compare_over_folds(np.full((folds, 1), t), np.zeros((folds, 1)), [folds] * folds)  # a standard error of 1
    assert test.p == pytest.approx(tails, rel=0.002)


def test_holms_correction_keeps_the_order_of_its_p_values():
    assert holm([0.01, 0.04, 0.03, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.9])


def test_without_seeds_it_is_the_paired_t_test():
    test = compare_over_folds(np.array([[3.0], [5], [7]]), np.array([[2.0], [3], [4]]), [0, 0, 0])
    assert test.estimate.high == pytest.approx(2 + 4.303 / np.sqrt(3), abs=0.001)
    assert test.p == pytest.approx(0.0742, abs=0.0001)


def test_folds_that_agree_more_than_their_sessions_allow_prove_nothing():
    model, baseline = np.array([[0.301], [0.401], [0.351]]), np.array([[0.3], [0.4], [0.35]])
    assert compare_over_folds(model, baseline, [0.01**2] * 3).p > 0.5


def test_one_fold_is_not_tested():
    assert compare_over_folds(np.array([[0.9, 0.9]]), np.array([[0.1]]), [0]).p is None


def share_claiming(folds, models, day, seed, gain=0.0, experiments=1000):
    """Each model has its own good and bad days, and seeds that are lucky on all of them."""
    random = np.random.default_rng(0)

    def figures(seeds):
        days = random.normal(0, day, (folds, 1)) + random.normal(0, SESSION_NOISE / np.sqrt(2), (folds, 1))
        return days if seeds == 1 else days + random.normal(0, seed, seeds) + random.normal(0, seed, (folds, seeds))

    claims = 0
    for _ in range(experiments):
        baseline = figures(1)
        tests = [compare_over_folds(figures(3) + gain, baseline, [SESSION_NOISE**2] * folds) for _ in range(models)]
        claims += min(holm([test.p for test in tests])) < LEVEL
    return claims / experiments


@pytest.mark.parametrize(("folds", "models", "day", "seed"), [(5, 1, 0.01, 0.002), (3, 3, 0.01, 0), (10, 3, 0, 0.01)])
def test_few_experiments_claim_a_difference_that_is_not_there(folds, models, day, seed):
    assert share_claiming(folds, models, day, seed) <= 0.07


def test_a_real_difference_is_found():
    assert share_claiming(5, 1, day=0.01, seed=0.002, gain=0.03, experiments=200) > 0.8
