import numpy as np
import pytest

from nextclick.recommenders.hybrid.signals.likeness import SIGNALS, describe_likeness, train_vectors
from nextclick.recommenders.interface import NO_ITEM, Context, Sessions, Update


def vectors_of(sessions, n_items):
    return train_vectors(Update(Sessions.of(sessions), 0, 0, n_items), 0, Context())


@pytest.fixture(scope="module")
def vectors():
    """Of ten shelves of ten items, and of one item that is never clicked. Each session stays on one shelf."""
    random = np.random.default_rng(0)
    return vectors_of((random.integers(10, size=(1500, 3)) + 10 * random.integers(10, size=(1500, 1))).tolist(), 101)


def described(vectors, own, candidates):
    signals = np.zeros((len(SIGNALS), 1, len(candidates)), np.float32)
    describe_likeness(vectors, np.array([own], np.int32), np.array([candidates], np.int32), signals)
    return signals[:, 0]


def test_items_that_are_clicked_together_are_nearest(vectors):
    nearest = np.argsort(-vectors[:100] @ vectors.T)[:, :10]
    assert (nearest // 10 == np.arange(100)[:, None] // 10).all()


def test_the_signals_rise_with_the_cosines(vectors):
    session = vectors[3] + 0.75 * vectors[47]
    to_items = vectors[[3, 47]] @ vectors[:100].T
    cosines = np.array([vectors[:100] @ session / np.linalg.norm(session), *to_items, to_items.max(axis=0)])
    signals = described(vectors, [3, 47, NO_ITEM], range(100))
    assert signals == pytest.approx((1 + cosines.clip(0)) ** 12 - 1, rel=1e-3, abs=1e-3)


def test_an_item_that_was_not_trained_on_is_like_nothing(vectors):
    assert not described(vectors, [3], [100, 5000, NO_ITEM]).any()
    assert not described(vectors, [5000, 100], [3, 4]).any()
    assert described(vectors, [5000, 3], [4])[:, 0].astype(bool).tolist() == [True, False, True, True]


def test_a_history_with_no_step_to_another_item_trains_nothing():
    assert not vectors_of([[0], [1, 1]], 2).any()
