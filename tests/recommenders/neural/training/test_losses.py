from itertools import islice
from math import exp, log, tanh
from typing import get_args

import numpy as np
import pytest
import torch

from nextclick.recommenders.neural.hardware import CPU
from nextclick.recommenders.neural.training.losses import Activation, LossName, Objective
from nextclick.recommenders.neural.training.output import SampledOutput, Sampling
from nextclick.recommenders.neural.training.random_source import RandomSource


def sigmoid(x):
    return 1 / (1 + exp(-x))


def once(objective, scores):
    """Each candidate was drawn once."""
    return objective.portable(scores, torch.ones_like(scores[0]))


# The second click's target scores 2, and its negatives 1 and -1, whose softmax is (S, 1 - S).
SCORES = torch.tensor([[0.5, 0.0, 3.0], [1.0, 2.0, -1.0]], dtype=torch.float64)
S = exp(1) / (exp(1) + exp(-1))
BPR_MAX = -log(S * sigmoid(2 - 1) + (1 - S) * sigmoid(2 + 1))
BY_FORMULA = {
    "top1": (sigmoid(1 - 2) + sigmoid(1) + sigmoid(-1 - 2) + sigmoid(1)) / 2,
    "top1-max": S * (sigmoid(1 - 2) + sigmoid(1)) + (1 - S) * (sigmoid(-1 - 2) + sigmoid(1)),
    "bpr": -(log(sigmoid(2 - 1)) + log(sigmoid(2 + 1))) / 2,
    "bpr-max": BPR_MAX,
    "cross-entropy": -log(exp(2) / (exp(1) + exp(2) + exp(-1))),
}


@pytest.mark.parametrize("loss", get_args(LossName))
def test_loss_has_the_value_of_its_formula(loss):
    assert once(Objective(loss), SCORES).values[1] == pytest.approx(BY_FORMULA[loss])


def test_bpr_max_adds_its_score_regulariser():
    scores = torch.tensor([[2.0, 3.0, 1.0]])
    penalty = once(Objective("bpr-max", bpreg=0.5), scores).values - once(Objective("bpr-max"), scores).values
    assert penalty.item() == pytest.approx(0.5 * (S * 3**2 + (1 - S) * 1**2))


def test_softmax_is_applied_once():
    """Twice, even a certain answer would cost log(1 + 2 / e), and its gradient would never vanish."""
    values, gradient = once(Objective("cross-entropy"), torch.tensor([[30.0, 0.0, 0.0]]))
    assert values.item() == pytest.approx(0, abs=1e-6)
    assert gradient.abs().max() < 1e-6


@pytest.mark.parametrize(
    ("final_act", "activated"), [("tanh", [tanh(1), tanh(2), tanh(-1)]), ("elu", [1, 2, 0.5 * (exp(-1) - 1)])]
)
def test_activation_comes_before_the_loss(final_act, activated):
    expected = -(log(sigmoid(activated[1] - activated[0])) + log(sigmoid(activated[1] - activated[2]))) / 2
    assert once(Objective("bpr", final_act, elu_param=0.5), SCORES).values[1] == pytest.approx(expected)


@pytest.mark.parametrize("elu_param", [1.0, 0.5])
@pytest.mark.parametrize("final_act", get_args(Activation))
@pytest.mark.parametrize("loss", get_args(LossName))
def test_gradient_is_the_slope_of_the_summed_loss(loss, final_act, elu_param):
    objective = Objective(loss, final_act, elu_param, bpreg=0.7)
    scores = torch.from_numpy(np.random.default_rng(0).normal(size=(3, 5)))
    nudges = 1e-6 * torch.eye(15, dtype=torch.float64).view(15, 3, 5)
    slopes = [
        (once(objective, scores + nudge).values - once(objective, scores - nudge).values).sum() / 2e-6
        for nudge in nudges
    ]
    torch.testing.assert_close(once(objective, scores).gradient.flatten(), torch.stack(slopes), atol=1e-6, rtol=0)


@pytest.mark.parametrize("loss", get_args(LossName))
def test_a_repeated_candidate_counts_as_its_copies_would(loss):
    objective = Objective(loss, "elu", bpreg=0.7)
    scores = torch.from_numpy(np.random.default_rng(0).normal(size=(2, 5)))
    copies = torch.tensor([0, 1, 2, 2, 2, 4])
    expected = once(objective, scores[:, copies])
    values, gradient = objective.portable(scores, copies.bincount().double())
    torch.testing.assert_close(values, expected.values)
    torch.testing.assert_close(gradient, torch.zeros_like(scores).index_add_(1, copies, expected.gradient))


@pytest.mark.parametrize(
    "objective",
    [Objective(), Objective("bpr-max", bpreg=0.7), Objective("bpr-max", "elu", 0.5, 0.7), Objective("bpr-max", "elu")],
)
def test_the_losses_for_gpus_equal_the_fused_ones(objective):
    rng = np.random.default_rng(0)
    scores = 3 * torch.from_numpy(rng.standard_normal((90, 37), np.float32)).T
    offsets = torch.linspace(-2, 0, 90) * (objective.loss == "cross-entropy")
    repeats = torch.cat([torch.ones(37), torch.arange(53) % 4])
    expected = objective.portable(scores + offsets, repeats)
    torch.testing.assert_close(objective(scores, offsets, repeats), expected)


@pytest.mark.parametrize("loss", get_args(LossName))
def test_extreme_scores_give_finite_numbers(loss):
    objective = Objective(loss, bpreg=1)
    scores = torch.tensor([[-500.0, -500.0], [500.0, 500.0], [0.0, 0.0]]).T
    for values, gradient in (once(objective, scores), objective(scores, torch.zeros(3), torch.ones(3))):
        assert values.isfinite().all()
        assert gradient.isfinite().all()


@pytest.mark.parametrize("n_sample", [5, 100])
def test_logq_corrects_targets_by_their_clicks_and_drawn_items_by_their_clicks_to_alpha(n_sample):
    counts = np.array([4, 9, 16])
    sampling = Sampling(n_sample, 0.5, logq=0.8)
    output = SampledOutput(torch.zeros(3, 3), counts, Objective(), sampling, RandomSource(0, CPU))
    for drawn in islice(RandomSource(0, CPU).samples(counts, 0.5, n_sample), 2):
        losses = output(torch.zeros(2, 2), torch.tensor([0, 1])).losses
        total = 4**-0.8 + 9**-0.8 + (counts[drawn] ** (-0.8 * 0.5)).sum()
        assert losses.tolist() == pytest.approx([-log(4**-0.8 / total), -log(9**-0.8 / total)])
