from math import sqrt

import numpy as np
import pytest
import torch

from nextclick.recommenders.neural.training.adagrad import Adagrad

STEPS = [Adagrad.step_fused, Adagrad.step_portable]


@pytest.mark.parametrize("step", STEPS)
def test_accumulator_starts_at_zero_so_the_first_step_is_the_whole_rate(step):
    matrix = torch.zeros(1, 2)
    step(Adagrad(matrix, rate=0.1), torch.tensor([[0.05, -7.0]]), torch.tensor([0]))
    assert matrix[0].tolist() == pytest.approx([-0.1, 0.1], rel=1e-3)


@pytest.mark.parametrize("step", STEPS)
def test_repeated_rows_are_summed_and_unused_rows_keep_still_despite_momentum(step):
    matrix = torch.zeros(3, 1)
    optimiser = Adagrad(matrix, rate=1.0, momentum=0.5)
    step(optimiser, torch.tensor([[1.0], [5.0], [2.0]]), torch.tensor([0, 1, 0]))
    step(optimiser, torch.tensor([[4.0]]), torch.tensor([0]))
    assert matrix[:, 0].tolist() == pytest.approx([-1 - 0.5 - 4 / sqrt(3**2 + 4**2), -1, 0], rel=1e-5)


@pytest.mark.parametrize("momentum", [0.0, 0.3])
def test_the_step_for_gpus_equals_the_fused_one(momentum):
    results = []
    for step in STEPS:
        rng, matrix = np.random.default_rng(0), torch.zeros(20, 101)
        optimiser = Adagrad(matrix, 0.1, momentum)
        for _ in range(10):
            gradients, rows = rng.standard_normal((15, 101), np.float32), rng.integers(20, size=15)
            step(optimiser, torch.from_numpy(gradients), torch.from_numpy(rows))
        results.append(matrix)
    torch.testing.assert_close(*results)
