"""Fits the ranker to rehearsed queries: cross-entropy over each shortlist, by Adam."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nextclick.errors import InputError
from nextclick.recommenders.hybrid.config import HybridConfig
from nextclick.recommenders.hybrid.ranker import Ranker
from nextclick.recommenders.hybrid.shortlist import LEVELS_PER_DOUBLING, Shortlists
from nextclick.recommenders.interface import NO_ITEM

_BATCH = 64
_SMALL_BATCHES = 200  # a small rehearsal is cut into at least this many, to get enough steps out of an epoch
_WARM_UP_STEPS = 50
_WEIGHT_DECAY = 0.02
_SCALING_SAMPLE = 2000


class Examples(NamedTuple):
    """The rehearsed queries whose next click was among their candidates."""

    shortlists: Shortlists
    rows: np.ndarray  # int64[n]: which of the shortlists
    clicked: np.ndarray  # int64[n]: the column of the candidate that was clicked


class Standardisation(NamedTuple):
    """Training works on weights for standardised signals; the ranker that is kept takes the levels as they are."""

    mean: np.ndarray  # float32[1, signals]
    gain: np.ndarray  # float32[1, signals], 0 for a signal that is hidden

    @classmethod
    def of(cls, examples: Examples, is_used: np.ndarray) -> "Standardisation":
        sample = examples.shortlists.take(examples.rows[:: len(examples.rows) // _SCALING_SAMPLE + 1])
        levels = sample.levels.swapaxes(1, 2)[sample.candidates != NO_ITEM]
        spread = levels.std(axis=0, keepdims=True)
        # A signal that never varied would keep its random weights, and be noise if it came to vary later.
        gain = is_used * (spread > 0) / np.maximum(spread, LEVELS_PER_DOUBLING / 2)
        return cls(levels.mean(axis=0, keepdims=True).astype(np.float32), gain.astype(np.float32))

    def folded_into(self, ranker: Ranker) -> Ranker:
        """Turns a ranker of standardised signals into one that gives the same scores from raw levels."""
        weights = ranker.input * self.gain
        return Ranker(weights, ranker.bias - weights @ self.mean.T, ranker.output)

    def unfolded(self, gradient: Ranker) -> Ranker:
        """Turns a gradient for the folded ranker into one for the ranker of standardised signals."""
        return gradient._replace(input=(gradient.input - gradient.bias * self.mean) * self.gain)


class Adam:
    def __init__(self, ranker: Ranker) -> None:
        self._state = [(weights, np.zeros_like(weights), np.zeros_like(weights)) for weights in ranker]
        self._steps = 0

    def step(self, gradient: Ranker, rate: float) -> None:
        """Changes the ranker's weights in place."""
        self._steps += 1
        for (weights, mean, square), slope in zip(self._state, gradient, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            direction = mean / (1 - 0.9**self._steps) / (np.sqrt(square / (1 - 0.99**self._steps)) + 1e-6)
            weights -= rate * (direction + _WEIGHT_DECAY * weights)


def loss_gradient(ranker: Ranker, shortlists: Shortlists, clicked: np.ndarray) -> Ranker:
    """The gradient of the loss, which is the sum over queries of -log(the clicked candidate's probability)."""
    inputs, hidden, to_scores = ranker.forward(shortlists)
    to_scores[np.arange(len(clicked)), clicked] -= 1
    to_output = (hidden @ to_scores[:, :, None]).sum(axis=0).T
    passed = (hidden > 0) * to_scores[:, None]
    to_input = (passed @ inputs.mT).sum(axis=0) * ranker.output.T
    return Ranker(to_input, passed.sum(axis=0).sum(axis=1, keepdims=True) * ranker.output.T, to_output)


def train_ranker(
    examples: Examples, is_used: np.ndarray, config: HybridConfig, progress: Callable[[str, float], None]
) -> Ranker:
    """Trains a ranker from random weights. It ignores the signals for which `is_used` is false."""
    random = np.random.default_rng(config.seed)
    standardisation = Standardisation.of(examples, is_used)
    ranker = Ranker(
        random.standard_normal((config.units, len(is_used)), np.float32) / len(is_used) ** 0.5,
        np.zeros((config.units, 1), np.float32),
        random.standard_normal((1, config.units), np.float32) / config.units**0.5,
    )
    adam = Adam(ranker)
    batches = max(min(_SMALL_BATCHES, len(examples.rows)), len(examples.rows) // _BATCH)
    for epoch in range(config.epochs):
        progress("training the ranker", epoch / config.epochs)
        order = random.permutation(len(examples.rows))
        for step, batch in enumerate(np.array_split(order, batches), start=epoch * batches):
            shortlists = examples.shortlists.take(examples.rows[batch])
            clicked = examples.clicked[batch]
            gradient = standardisation.unfolded(loss_gradient(standardisation.folded_into(ranker), shortlists, clicked))
            schedule = min(1, (step + 1) / _WARM_UP_STEPS) * (1 - step / (config.epochs * batches))
            adam.step(gradient, config.learning_rate * schedule)
    if not all(np.isfinite(weights).all() for weights in ranker):
        raise InputError("training diverged: its numbers are no longer finite; try a lower learning_rate")
    return standardisation.folded_into(ranker)
