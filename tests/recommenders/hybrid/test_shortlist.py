import numpy as np

from nextclick.recommenders.hybrid.shortlist import Shortlists


def test_levels_are_sixteen_a_doubling_and_saturate():
    _, levels = Shortlists.of(np.arange(6)[None], np.array([[[0, 0.5, 1, 3, 1023, 1e9]]], np.float32))
    assert levels.ravel().tolist() == [0, 8, 16, 32, 160, 255]
