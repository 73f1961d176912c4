"""The training loop: epochs, progress and early stopping."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import islice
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

DIVERGED = 3
"""An epoch whose typical loss is this many times that of the untrained network has diverged."""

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
    """With patience, trains on the older sessions while the newest are predicted better, then once on them all."""
    run = _EpochRunner(trainer, progress)
    older, newest = hold_out(sessions)
    if config.patience and newest.size and config.epochs > 1:
        best_quality = -math.inf
        best = {}
        stale = 0
        while run.epochs_done < config.epochs - 1 and stale < config.patience:
            run.epoch(older, config.epochs)
            weights = run.weights()
            quality = ndcg(try_weights(weights), newest)
            stale += 1
            if quality > best_quality * (1 + MIN_GAIN):
                best_quality = quality
                best = weights
                stale = 0
        for name, tensor in trainer.tensors.items():
            tensor.copy_(torch.from_numpy(best[name]))
        run.epoch(sessions, run.epochs_done + 1)
    else:
        for _ in range(config.epochs):
            run.epoch(sessions, config.epochs)
    progress("trained", 1.0)
    return run.weights()


class _EpochRunner:
    """Runs epochs, reports on them and watches for divergence."""

    def __init__(self, trainer: Trainer, progress: Callable[[str, float], None]) -> None:
        self._trainer = trainer
        self._progress = progress
        self._worst_loss = 0.0
        self.epochs_done = 0

    def epoch(self, sessions: Sessions, of: int) -> None:
        self._counts = click_counts(sessions, len(self._trainer.tensors["items"]))
        steps = self._trainer.run(Epoch(sessions, self._counts, of - self.epochs_done - 1))
        sampled = []
        for done, losses in islice(steps, 0, None, STEPS_PER_REPORT):
            sampled.append(losses.mean().item())
            self._worst_loss = self._worst_loss or DIVERGED * max(sampled[0], 1)
            _require_stable(math.isfinite(sampled[-1]))
            self._progress(f"epoch {self.epochs_done + 1}, loss {sampled[-1]:.3f}", (self.epochs_done + done) / of)
        if not sampled:
            raise InputError("there is nothing to train on: with n_sample=0, one session has no negatives")
        _require_stable(np.median(sampled) < self._worst_loss)
        self.epochs_done += 1

    def weights(self) -> Weights:
        arrays = {name: tensor.to("cpu", copy=True).numpy() for name, tensor in self._trainer.tensors.items()}
        _require_stable(all(np.isfinite(array).all() for array in arrays.values()))
        return {**arrays, "known": self._counts > 0}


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


def _require_stable(stable: bool | np.bool_) -> None:
    if not stable:
        raise InputError("training diverged: the loss grew instead of falling; try a lower learning_rate")
