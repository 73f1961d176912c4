import numpy as np
import pytest
import torch

from nextclick.recommenders.neural.products import product


@pytest.mark.parametrize("rows", [0, 1, 5, 6, 13])
@pytest.mark.parametrize(("depth", "columns"), [(1, 1), (1, 32), (101, 33), (300, 101)])
def test_a_product_equals_torchs_however_its_factors_lie(rows, depth, columns):
    rng = np.random.default_rng(0)  # whole numbers, so sums are exact
    left = torch.from_numpy(rng.integers(-9, 10, (rows, depth))).float()
    right = torch.from_numpy(rng.integers(-9, 10, (depth, columns))).float()
    assert torch.equal(product(left, right), left @ right)
    assert torch.equal(product(left.T.contiguous().T, right.T.contiguous().T), left @ right)


def test_nothing_is_written_beside_the_result():
    room = torch.zeros(9, 33)
    product(torch.ones(7, 2), torch.ones(2, 33), out=room[1:-1])
    assert room.sum(1).tolist() == [0, *[66] * 7, 0]
