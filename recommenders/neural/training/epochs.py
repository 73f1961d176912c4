"""The training loop: epochs, progress and early stopping."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch

from nextclick.errors import InputError
from nextclick.recommenders.interface import RECENT_CLICKS, Recommender, Sessions, Weights
from nextclick.recommenders.neural.config import NeuralConfig
from nextclick.recommenders.neural.sequences import click_counts, prefixes

HELD_OUT_SHARE = 0.05
HELD_OUT_CLICKS = range(200, 5_000)
"""Fewer than this are too noisy to stop on. More would keep back much of what is new on a fast-moving site."""

MIN_GAIN = 0.002
"""The relative gain in NDCG that counts as progress."""

STEPS_PER_REPORT = 50


class Epoch(NamedTuple):
    sessions: Sessions  # oldest first
    counts: np.ndarray  # their clicks on each item
    remaining: int  # epochs still to come after this one, at most


class Trainer(ABC):
    tensors: dict[str, torch.Tensor]
    """The weights being trained, `items` among them."""

    @abstractmethod
    def run(self, epoch: Epoch) -> Iterator[tuple[float, torch.Tensor]]:
        """Trains for an epoch. After each step, yields the share of it that is done and the loss of each click."""


def train(
    trainer: Trainer,
    sessions: Sessions,
    config: NeuralConfig,
    try_weights: Callable[[Weights], Recommender],
    progress: Callable[[str, float], None],
) -> Weights:
    """Trains on the older sessions while the newest are predicted better, then once more on all of them."""
    n_items = len(trainer.tensors["items"])

    def run_epoch(number: int, part: Sessions, remaining: int) -> np.ndarray:
        counts = click_counts(part, n_items)
        for step, (done, losses) in enumerate(trainer.run(Epoch(part, counts, remaining))):
            if step % STEPS_PER_REPORT == 0:
                loss = _finite(losses.mean().item())
                progress(f"epoch {number}, loss {loss:.3f}", (number - 1 + done) / (number + remaining))
        return counts > 0

    older, newest = hold_out(sessions)
    if config.patience and newest.size and config.epochs > 1:
        best_quality, best_number, best = -math.inf, 0, {}
        for number in range(1, config.epochs):
            weights = _snapshot(trainer, known=run_epoch(number, older, config.epochs - number))
            quality = ndcg(try_weights(weights), newest)
            if quality > best_quality * (1 + MIN_GAIN):
                best_quality, best_number, best = quality, number, weights
            elif number - best_number >= config.patience:
                break
        for name, tensor in trainer.tensors.items():
            tensor.detach().copy_(torch.from_numpy(best[name]))
        known = run_epoch(number + 1, sessions, 0)
    else:
        for number in range(1, config.epochs + 1):
            known = run_epoch(number, sessions, config.epochs - number)
    progress("trained", 1.0)
    return _snapshot(trainer, known)


def hold_out(sessions: Sessions) -> tuple[Sessions, Sessions]:
    """The older sessions, and the newest to validate on: none, if the history is too small to spare enough."""
    targets = np.cumsum(sessions.latest(RECENT_CLICKS).lengths[::-1] - 1)
    wanted = min(HELD_OUT_SHARE * targets[-1], HELD_OUT_CLICKS.stop)
    held = int(targets.searchsorted(wanted)) + 1 if wanted >= HELD_OUT_CLICKS.start else 0
    cut = sessions.size - held
    return sessions.take(slice(cut)), sessions.take(slice(cut, None))


def ndcg(model: Recommender, sessions: Sessions, k: int = 20) -> float:
    queries = prefixes(sessions.latest(RECENT_CLICKS))
    _, places = np.nonzero(model.recommend(queries, k).items == queries.clicks["item"][queries.ends, None])
    return float((1 / np.log2(places + 2)).sum() / queries.size)


def _snapshot(trainer: Trainer, known: np.ndarray) -> Weights:
    for tensor in trainer.tensors.values():
        _finite(tensor.detach().norm().item())
    arrays = {name: tensor.detach().to("cpu", copy=True).numpy() for name, tensor in trainer.tensors.items()}
    return {**arrays, "known": known}


def _finite(value: float) -> float:
    if not math.isfinite(value):
        raise InputError("training diverged: its numbers are no longer finite; try a lower learning_rate")
    return value
