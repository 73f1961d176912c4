import numpy as np
import pytest

from nextclick.recommenders.hybrid.config import HybridConfig
from nextclick.recommenders.hybrid.ranker import Ranker
from nextclick.recommenders.hybrid.shortlist import Shortlists
from nextclick.recommenders.hybrid.training import Examples, loss_gradient, train_ranker
from nextclick.recommenders.interface import NO_ITEM
from nextclick.recommenders.kernels.ranking import empty_ranking


def random_shortlists(n, signals=3, size=8):
    levels = np.random.default_rng(0).integers(0, 100, (n, signals, size), np.uint8)
    return Shortlists(np.tile(np.array([*range(size - 1), NO_ITEM], np.int32), (n, 1)), levels)


def test_the_gradient_is_that_of_the_cross_entropy():
    torch = pytest.importorskip("torch")
    random = np.random.default_rng(1)
    shortlists = random_shortlists(6)
    clicked = np.arange(6)
    ranker = Ranker(*(0.1 * random.standard_normal(shape, np.float32) for shape in [(4, 3), (4, 1), (1, 4)]))
    weights, bias, output = leaves = [torch.tensor(array, requires_grad=True) for array in ranker]
    scores = output @ (weights @ torch.tensor(shortlists.levels[:, :, :-1]).float() + bias).relu()
    torch.nn.functional.cross_entropy(scores[:, 0], torch.tensor(clicked), reduction="sum").backward()
    for ours, leaf in zip(loss_gradient(ranker, shortlists, clicked), leaves, strict=True):
        assert ours == pytest.approx(leaf.grad.numpy(), abs=1e-4)


@pytest.mark.parametrize(("is_used", "least", "most"), [([True, True, True], 0.9, 1), ([True, False, True], 0, 0.25)])
def test_it_learns_from_the_signals_that_it_is_shown_and_no_others(is_used, least, most):
    shortlists = random_shortlists(2000)
    clicked = shortlists.levels[:, 1, :-1].argmax(axis=1)
    examples = Examples(shortlists, np.arange(2000), clicked)
    ranker = train_ranker(examples, np.array(is_used), HybridConfig(), lambda stage, fraction: None)
    ranker.rank(shortlists, ranking := empty_ranking(2000, 1))
    assert least <= (ranking.items[:, 0] == clicked).mean() <= most


def test_equal_candidates_are_listed_by_item_number():
    shortlists = Shortlists(np.array([[7, 2, 5, NO_ITEM]], np.int32), np.ones((1, 2, 4), np.uint8))
    Ranker.untrained(np.array([True, True])).rank(shortlists, ranking := empty_ranking(1, 4))
    assert ranking.items.tolist() == [[2, 5, 7, NO_ITEM]]
