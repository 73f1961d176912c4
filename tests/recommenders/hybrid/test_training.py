import numpy as np
import pytest

from nextclick.recommenders.hybrid.config import HybridConfig
from nextclick.recommenders.hybrid.ranker import Ranker
from nextclick.recommenders.hybrid.shortlist import Shortlists
from nextclick.recommenders.hybrid.training import GUESS_WEIGHT, Examples, loss_gradient, train_ranker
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
    shapes = [weights.shape for weights in Ranker.at_random(3, 6, random)]
    ranker = Ranker(*(0.1 * random.standard_normal(shape, np.float32) for shape in shapes))
    leaves = Ranker(*(torch.tensor(array, requires_grad=True) for array in ranker))
    hidden = (leaves.input @ torch.tensor(shortlists.levels[:, :, :-1]).float() + leaves.bias).relu()
    first = leaves.output @ hidden
    summary = hidden @ first.softmax(2).detach().mT
    second = (leaves.second_input @ hidden + leaves.from_summary @ summary + leaves.second_bias).relu()
    for weight, scores in [(GUESS_WEIGHT, first), (1, first + leaves.second_output @ second)]:
        loss = torch.nn.functional.cross_entropy(scores[:, 0], torch.tensor(clicked), reduction="sum")
        (weight * loss).backward(retain_graph=True)
    for ours, leaf in zip(loss_gradient(ranker, shortlists, clicked), leaves, strict=True):
        assert ours.any()
        assert ours == pytest.approx(leaf.grad.numpy(), abs=1e-4)


@pytest.mark.parametrize(("is_used", "least", "most"), [([True, True, True], 0.9, 1), ([True, False, True], 0, 0.25)])
def test_it_learns_from_the_signals_that_it_is_shown_and_no_others(is_used, least, most):
    shortlists = random_shortlists(2000)
    clicked = shortlists.levels[:, 1, :-1].argmax(axis=1)
    examples = Examples(shortlists, np.arange(2000), clicked)
    ranker = train_ranker(examples, np.array(is_used), HybridConfig(), lambda stage, fraction: None)
    ranker.rank(shortlists, ranking := empty_ranking(2000, 1))
    assert least <= (ranking.items[:, 0] == clicked).mean() <= most


def test_it_learns_what_depends_on_the_other_candidates():
    """The first candidate's second signal says whether the highest or the lowest first signal is clicked."""
    shortlists = random_shortlists(4000)
    levels = shortlists.levels
    wants_highest = np.arange(4000) % 2 == 0
    levels[:, 1] = 0
    levels[:, 1, 0] = 100 * wants_highest
    clicked = np.where(wants_highest, levels[:, 0, :-1].argmax(axis=1), levels[:, 0, :-1].argmin(axis=1))
    examples = Examples(shortlists, np.arange(4000), clicked)
    ranker = train_ranker(examples, np.ones(3, bool), HybridConfig(), lambda stage, fraction: None)
    activations = ranker.forward(shortlists)
    assert (activations.guesses.argmax(axis=1) == clicked).mean() < 0.65
    assert (activations.probabilities.argmax(axis=1) == clicked).mean() > 0.8


def test_equal_candidates_are_listed_by_item_number():
    shortlists = Shortlists(np.array([[7, 2, 5, NO_ITEM]], np.int32), np.ones((1, 2, 4), np.uint8))
    Ranker.untrained(np.array([True, True])).rank(shortlists, ranking := empty_ranking(1, 4))
    assert ranking.items.tolist() == [[2, 5, 7, NO_ITEM]]
