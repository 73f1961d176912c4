import numpy as np

from nextclick.recommenders.hybrid.shortlist import Shortlists, merge_candidates


def merged(size, own, lists, trending):
    candidates = np.full((1, size), -1, np.int32)
    taken = np.zeros(100, np.float32)
    rows = tuple(np.array([listed], np.int32) for listed in lists)
    merge_candidates(np.array([own], np.int32), rows, np.array(trending, np.int32), taken, candidates)
    assert not taken.any()
    return candidates[0].tolist()


def test_the_session_comes_first_and_then_the_lists_take_turns():
    assert merged(7, [5, 6, -1], [[6, 1, 2, 3], [7, 1, 8, 9]], [20, 21]) == [5, 6, 7, 20, 1, 2, 8]


def test_trending_items_top_up_short_lists_and_padding_follows():
    assert merged(6, [5], [[1, -1], [-1, -1]], [20, 5, 21, -1]) == [5, 1, 20, 21, -1, -1]


def test_levels_are_sixteen_a_doubling_and_saturate():
    _, levels = Shortlists.of(np.arange(6)[None], np.array([[[0, 0.5, 1, 3, 1023, 1e9]]], np.float32))
    assert levels.ravel().tolist() == [0, 8, 16, 32, 160, 255]
