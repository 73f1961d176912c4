"""The network that scores each candidate from its signals: one hidden layer, then a softmax over the shortlist."""

from typing import NamedTuple

import numpy as np

from nextclick.recommenders.hybrid.shortlist import LEVELS_PER_DOUBLING, Shortlists
from nextclick.recommenders.interface import NO_ITEM, Ranking
from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.kernels.ranking import item_key, write_best


class Activations(NamedTuple):
    """The network's values for n queries of c candidates each."""

    inputs: np.ndarray  # float32[n, signals, c]
    hidden: np.ndarray  # float32[n, units, c]
    probabilities: np.ndarray  # float32[n, c], 0 beside the padding


class Ranker(NamedTuple):
    input: np.ndarray  # float32[units, signals]
    bias: np.ndarray  # float32[units, 1]
    output: np.ndarray  # float32[1, units]

    @classmethod
    def untrained(cls, is_used: np.ndarray) -> "Ranker":
        """Ranks by the geometric mean of the signals that a mask picks."""
        weights = is_used / (is_used.sum() * LEVELS_PER_DOUBLING)
        return cls(weights[None].astype(np.float32), np.zeros((1, 1), np.float32), np.ones((1, 1), np.float32))

    def forward(self, shortlists: Shortlists) -> Activations:
        """Each query has its own matrix product, so that the rest of a batch cannot change its rounding."""
        inputs = shortlists.levels.astype(np.float32)
        hidden = self.input @ inputs
        scores = np.zeros(shortlists.candidates.shape, np.float32)
        _rectify_and_sum(hidden, self.bias, self.output, scores)
        scores[shortlists.candidates == NO_ITEM] = -np.inf
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return Activations(inputs, hidden, odds / odds.sum(axis=1, keepdims=True))

    def rank(self, shortlists: Shortlists, ranking: Ranking) -> None:
        keys = np.empty(shortlists.candidates.shape[1], np.int64)
        _write_lists(shortlists.candidates, self.forward(shortlists).probabilities, keys, *ranking)


@hot_kernel
def _rectify_and_sum(hidden: np.ndarray, bias: np.ndarray, output: np.ndarray, scores: np.ndarray) -> None:
    """Adds the bias to `hidden` and applies ReLU in place. Then adds the units, weighted by `output`, to `scores`."""
    for query in range(hidden.shape[0]):
        for unit in range(hidden.shape[1]):
            offset = bias[unit, 0]
            weight = output[0, unit]
            for column in range(hidden.shape[2]):
                active = max(hidden[query, unit, column] + offset, np.float32(0))
                hidden[query, unit, column] = active
                scores[query, column] += weight * active


@hot_kernel
def _write_lists(
    candidates: np.ndarray, probabilities: np.ndarray, keys: np.ndarray, items: np.ndarray, scores: np.ndarray
) -> None:
    for query in range(len(candidates)):
        n = 0
        while n < candidates.shape[1] and candidates[query, n] != NO_ITEM:
            keys[n] = item_key(probabilities[query, n], candidates[query, n])
            n += 1
        write_best(keys[:n], items[query], scores[query])
