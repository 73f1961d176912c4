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
    assert Objective(loss)(SCORES).values[1] == pytest.approx(BY_FORMULA[loss])


def test_bpr_max_adds_its_score_regulariser():
    scores = torch.tensor([[2.0, 3.0, 1.0]])
    penalty = Objective("bpr-max", bpreg=0.5)(scores).values - Objective("bpr-max")(scores).values
    assert penalty.item() == pytest.approx(0.5 * (S * 3**2 + (1 - S) * 1**2))


def test_softmax_is_applied_once():
    """Twice, even a certain answer would cost log(1 + 2 / e), and its gradient would never vanish."""
    values, gradient = Objective("cross-entropy")(torch.tensor([[30.0, 0.0, 0.0]]))
    assert values.item() == pytest.approx(0, abs=1e-6)
    assert gradient.abs().max() < 1e-6


@pytest.mark.parametrize(
    ("final_act", "activated"), [("tanh", [tanh(1), tanh(2), tanh(-1)]), ("elu", [1, 2, 0.5 * (exp(-1) - 1)])]
)
def test_activation_comes_before_the_loss(final_act, activated):
    expected = -(log(sigmoid(activated[1] - activated[0])) + log(sigmoid(activated[1] - activated[2]))) / 2
    assert Objective("bpr", final_act, elu_param=0.5)(SCORES).values[1] == pytest.approx(expected)


@pytest.mark.parametrize("elu_param", [1.0, 0.5])
@pytest.mark.parametrize("final_act", get_args(Activation))
@pytest.mark.parametrize("loss", get_args(LossName))
def test_gradient_is_the_slope_of_the_summed_loss(loss, final_act, elu_param):
    objective = Objective(loss, final_act, elu_param, bpreg=0.7)
    scores = torch.from_numpy(np.random.default_rng(0).normal(size=(3, 5)))
    nudges = 1e-6 * torch.eye(15, dtype=torch.float64).view(15, 3, 5)
    slopes = [(objective(scores + nudge).values - objective(scores - nudge).values).sum() / 2e-6 for nudge in nudges]
    torch.testing.assert_close(objective(scores).gradient.flatten(), torch.stack(slopes), atol=1e-6, rtol=0)


@pytest.mark.parametrize("loss", get_args(LossName))
def test_extreme_scores_give_finite_numbers(loss):
    values, gradient = Objective(loss, bpreg=1)(torch.tensor([[-500.0, 500.0, 0.0], [-500.0, 500.0, 0.0]]))
    assert values.isfinite().all()
    assert gradient.isfinite().all()


def test_logq_corrects_targets_by_their_clicks_and_drawn_items_by_their_clicks_to_alpha():
    counts = np.array([4, 9, 16])
    output = SampledOutput(torch.zeros(3, 3), counts, Objective(), Sampling(5, 0.5, logq=0.8), RandomSource(0, CPU))
    feedback = output(torch.zeros(2, 2), torch.tensor([0, 1]))
    total = 4**-0.8 + 9**-0.8 + (counts[feedback.items[2:].numpy()] ** (-0.8 * 0.5)).sum()
    assert feedback.losses.tolist() == pytest.approx([-log(4**-0.8 / total), -log(9**-0.8 / total)])
