"""Fits the ranker to rehearsed queries: cross-entropy over each shortlist, by Adam."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nextclick.errors import InputError
from nextclick.recommenders.hybrid.config import HybridConfig
from nextclick.recommenders.hybrid.ranker import Ranker
from nextclick.recommenders.hybrid.shortlist import LEVELS_PER_DOUBLING, Shortlists
from nextclick.recommenders.interface import NO_ITEM
from nextclick.recommenders.kernels.compiler import hot_kernel

_BATCH = 64
_SMALL_BATCHES = 200  # a small rehearsal is cut into at least this many, to get enough steps out of an epoch
_WARM_UP_STEPS = 50
_WEIGHT_DECAY = 0.1
GUESS_WEIGHT = 0.3
"""The weight in the loss of the first layer's own probabilities, which the summary relies on."""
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
        return ranker._replace(input=weights, bias=ranker.bias - weights @ self.mean.T)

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
    """The gradient of the sum over queries of -log(the clicked candidate's probability), and likewise of its guess.

    The guesses count as constants in the summary.
    """
    inputs, hidden, guesses, summary, second, probabilities = ranker.forward(shortlists)
    is_clicked = np.arange(guesses.shape[1]) == clicked[:, None]
    to_scores = probabilities - is_clicked
    to_first_scores = to_scores + GUESS_WEIGHT * (guesses - is_clicked)
    to_second = (second > 0) * to_scores[:, None] * ranker.second_output.T
    to_second_bias = to_second.sum(axis=2)
    to_hidden = ranker.second_input.T @ to_second
    _finish_hidden(to_hidden, hidden, ranker.output, to_first_scores, to_second_bias @ ranker.from_summary, guesses)
    return Ranker(
        input=(to_hidden @ inputs.mT).sum(axis=0),
        bias=to_hidden.sum(axis=0).sum(axis=1, keepdims=True),
        output=(hidden @ to_first_scores[:, :, None]).sum(axis=0).T,
        second_input=(to_second @ hidden.mT).sum(axis=0),
        from_summary=to_second_bias.T @ summary[:, :, 0],
        second_bias=to_second_bias.sum(axis=0)[:, None],
        second_output=(second @ to_scores[:, :, None]).sum(axis=0).T,
    )


@hot_kernel
def _finish_hidden(
    to_hidden: np.ndarray,
    hidden: np.ndarray,
    output: np.ndarray,
    to_scores: np.ndarray,
    to_summary: np.ndarray,
    guesses: np.ndarray,
) -> None:
    """Adds the slopes that come through the first scores and the summary, and takes the sum back through the ReLU."""
    for query in range(hidden.shape[0]):
        for unit in range(hidden.shape[1]):
            weight = output[0, unit]
            shared = to_summary[query, unit]
            for column in range(hidden.shape[2]):
                added = weight * to_scores[query, column] + shared * guesses[query, column]
                total = to_hidden[query, unit, column] + added
                to_hidden[query, unit, column] = total if hidden[query, unit, column] > 0 else np.float32(0)


def train_ranker(
    examples: Examples, is_used: np.ndarray, config: HybridConfig, progress: Callable[[str, float], None]
) -> Ranker:
    """Trains a ranker from random weights. It ignores the signals for which `is_used` is false."""
    random = np.random.default_rng(config.seed)
    standardisation = Standardisation.of(examples, is_used)
    ranker = Ranker.at_random(len(is_used), config.units, random)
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
