import numpy as np
import pytest
import torch

from nextclick.errors import InputError
from nextclick.recommenders.neural.config import NeuralConfig
from nextclick.recommenders.neural.training import epochs
from tests.recommenders.neural.support import sessions_of

SESSIONS = sessions_of([[0, 1, 2]] * 3000)


class CountingTrainer(epochs.Trainer):
    """Its one weight counts the epochs that went into it."""

    def __init__(self, losses=None):
        self.tensors = {"items": torch.zeros(3, 1)}
        self.seen = []
        self.losses = iter(losses or [1.0] * 100)

    def run(self, epoch):
        self.seen.append(epoch.sessions.size)
        self.tensors["items"] += 1
        yield 1.0, torch.tensor([next(self.losses)])


def train(trainer, sessions=SESSIONS, **config):
    return epochs.train(trainer, sessions, NeuralConfig(**config), lambda weights: None, lambda *_: None)


def with_qualities(monkeypatch, *qualities):
    remaining = iter(qualities)
    monkeypatch.setattr(epochs, "ndcg", lambda *_: next(remaining))


def test_early_stopping_goes_back_to_the_best_epoch_and_then_trains_on_the_newest_sessions_too(monkeypatch):
    with_qualities(monkeypatch, 0.1, 0.3, 0.2, 0.4, 0.4, 0.3)
    trainer = CountingTrainer()
    weights = train(trainer, patience=2)
    assert trainer.seen == [2850] * 6 + [3000]
    assert weights["items"][0, 0] == 4 + 1


def test_epochs_is_never_exceeded(monkeypatch):
    with_qualities(monkeypatch, 0.1, 0.2, 0.3)
    trainer = CountingTrainer()
    train(trainer, epochs=3)
    assert trainer.seen == [2850, 2850, 3000]


@pytest.mark.parametrize(("size", "patience"), [(3000, 0), (100, 2)])
def test_without_patience_or_enough_to_validate_on_every_epoch_has_every_session(size, patience):
    trainer = CountingTrainer()
    train(trainer, SESSIONS.take(slice(size)), epochs=4, patience=patience)
    assert trainer.seen == [size] * 4


def test_the_held_out_sessions_are_the_newest():
    older, newest = epochs.hold_out(SESSIONS)
    assert np.array_equal(np.concatenate([older.ids, newest.ids]), SESSIONS.ids)


@pytest.mark.parametrize("loss", [float("nan"), float("inf"), 50.0])
def test_a_loss_that_blows_up_is_an_error(loss):
    with pytest.raises(InputError, match=r"diverged.*learning_rate"):
        train(CountingTrainer([5.0, loss]), epochs=2, patience=0)
