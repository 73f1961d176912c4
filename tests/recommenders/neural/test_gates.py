import numpy as np
import pytest
import torch

from nextclick.recommenders.neural.gates import GatePass


@pytest.mark.parametrize("size", [1, 1000], ids=["usual", "saturated"])
def test_the_gates_for_gpus_equal_the_fused_ones(size):
    rng = np.random.default_rng(0)
    seen, remembered = torch.from_numpy(rng.standard_normal((2, 5, 3 * 37), np.float32))
    before, to_after = torch.from_numpy(rng.standard_normal((2, 5, 37), np.float32))
    fused = GatePass.of(seen * size, before, remembered)
    portable = GatePass.portable(seen * size, before, remembered)
    torch.testing.assert_close(fused, portable, atol=1e-6, rtol=0)
    torch.testing.assert_close(fused.backward(to_after), portable.backward_portable(to_after))
