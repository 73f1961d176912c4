import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from nextclick.recommenders.neural.products import multiply, product
from nextclick.recommenders.neural.tiles import HAS_AVX2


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


def test_a_product_of_bytes_is_right_in_its_low_sixteen_bits():
    rng = np.random.default_rng(0)
    left = rng.integers(-128, 128, (7, 100), np.int8)
    right = rng.integers(0, 128, (40, 100), np.int8)
    out = np.empty((7, 40), np.int32)
    multiply(left.view(np.int32), right.view(np.int32).T.copy(), out)
    assert np.array_equal(out.astype(np.int16), (left.astype(int) @ right.T).astype(np.int16))


@pytest.mark.skipif(not HAS_AVX2, reason="this processor runs no other form of the product")
@pytest.mark.parametrize("features", ["", "+avx2,+fma"], ids=["portable", "AVX2"])
def test_so_is_the_form_for_another_processor(features):
    test = test_a_product_of_bytes_is_right_in_its_low_sixteen_bits.__name__
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    program = f"import runpy; runpy.run_path({__file__!r})[{test!r}]()"
    subprocess.run([sys.executable, "-c", program], env=os.environ | settings, check=True)
