from itertools import islice

import numpy as np
import pytest
import torch

from nextclick.recommenders.neural.hardware import CPU
from nextclick.recommenders.neural.training.random_source import RandomSource


@pytest.mark.parametrize("rate", [0.0, 0.2])
def test_dropout_is_the_share_dropped_not_the_share_kept(rate):
    mask = RandomSource(0, CPU).dropout_mask(rate, torch.Size([300, 100]))
    assert (mask == 0).float().mean() == pytest.approx(rate, abs=0.01)
    assert mask.mean() == pytest.approx(1, abs=0.02)


def test_each_dropout_mask_is_another():
    random = RandomSource(0, CPU)
    shape = torch.Size([10, 10])
    assert not torch.equal(random.dropout_mask(0.5, shape), random.dropout_mask(0.5, shape))


@pytest.mark.parametrize(("alpha", "shares"), [(0.5, [0.1, 0, 0.3, 0.6]), (0.0, [1 / 3, 0, 1 / 3, 1 / 3])])
def test_items_are_drawn_by_their_clicks_to_the_power_alpha(alpha, shares):
    drawn = np.concatenate(list(islice(RandomSource(0, CPU).samples(np.array([1, 0, 9, 36]), alpha, 1000), 30)))
    assert (np.bincount(drawn) / len(drawn)).tolist() == pytest.approx(shares, abs=0.01)
