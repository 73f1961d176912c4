import numpy as np

from nextclick.recommenders.hybrid.pool import DEPTH, Proposals, choose_candidates, learn_weights
from nextclick.recommenders.interface import NO_ITEM


def chosen(size, certain, lists, weights):
    padded = np.array([[listed + [NO_ITEM] * (DEPTH - len(listed)) for listed in lists]], np.int32)
    by_item = np.zeros(100, np.float32)
    proposals = Proposals(np.array([certain], np.int32), padded)
    candidates = choose_candidates(proposals, np.array(weights, np.float32), size, by_item)
    assert not by_item.any()
    return candidates[0].tolist()


def test_the_certain_come_first_and_then_those_with_most_votes():
    candidates = chosen(5, [6, 5, 6, NO_ITEM], [[6, 1, 2, 3], [7, 8, 3], [1]], [2, 1, -1.5])
    assert candidates[:2] == [6, 5]
    assert set(candidates[2:]) == {3, 2, 7}


def test_every_listed_item_is_a_candidate_while_there_is_room():
    assert chosen(4, [5], [[5], [1]], [1, -6]) == [5, 1, NO_ITEM, NO_ITEM]


def test_certain_candidates_stop_at_the_size():
    assert chosen(2, [5, 6, 7], [[1]], [1]) == [5, 6]


def test_the_source_that_lists_the_targets_gets_the_weight():
    random = np.random.default_rng(0)
    lists = random.random((300, 3, 1000)).argsort()[:, :, :DEPTH].astype(np.int32)
    targets = lists[np.arange(300), 1, random.integers(40, size=300)]
    weights = learn_weights(Proposals(np.full((300, 1), 1000, np.int32), lists), targets)
    assert weights[1] > 2
    assert weights[[0, 2]].max() < 0
