"""The network that scores each candidate from its signals, and then again in the light of its rivals."""

from typing import NamedTuple

import numpy as np

from nextclick.recommenders.hybrid.shortlist import LEVELS_PER_DOUBLING, Shortlists
from nextclick.recommenders.interface import NO_ITEM, Ranking
from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.kernels.ranking import item_key, write_best

_QUERIES_IN_CACHE = 32


class Activations(NamedTuple):
    """The network's values for n queries of c candidates each."""

    inputs: np.ndarray  # float32[n, signals, c]
    hidden: np.ndarray  # float32[n, units, c]
    guesses: np.ndarray  # float32[n, c]: the probabilities from that layer alone
    summary: np.ndarray  # float32[n, units, 1]: the candidates' hidden units, averaged by those
    second: np.ndarray  # float32[n, second units, c]
    probabilities: np.ndarray  # float32[n, c], 0 beside the padding


class Ranker(NamedTuple):
    """Two layers. The second corrects the scores of the first, knowing what the likely candidates are like:

    h(i) = relu(input x(i) + bias),  first(i) = output . h(i),  summary = sum of softmax(first)(i) * h(i)
    score(i) = first(i) + second_output . relu(second_input h(i) + from_summary summary + second_bias)
    """

    input: np.ndarray  # float32[units, signals]
    bias: np.ndarray  # float32[units, 1]
    output: np.ndarray  # float32[1, units]
    second_input: np.ndarray  # float32[second units, units]
    from_summary: np.ndarray  # float32[second units, units]
    second_bias: np.ndarray  # float32[second units, 1]
    second_output: np.ndarray  # float32[1, second units]

    @classmethod
    def untrained(cls, is_used: np.ndarray) -> "Ranker":
        """Ranks by the geometric mean of the signals that a mask picks."""
        weights = is_used / (is_used.sum() * LEVELS_PER_DOUBLING)
        zero = np.zeros((1, 1), np.float32)
        return cls(weights[None].astype(np.float32), zero, zero + 1, zero, zero, zero, zero)

    @classmethod
    def at_random(cls, n_signals: int, units: int, random: np.random.Generator) -> "Ranker":
        def layer(n_outputs: int, n_inputs: int) -> np.ndarray:
            return random.standard_normal((n_outputs, n_inputs), np.float32) / (3 * n_inputs) ** 0.5

        second_units = -(-units // 2)
        return cls(
            input=layer(units, n_signals),
            bias=np.zeros((units, 1), np.float32),
            output=layer(1, units),
            second_input=layer(second_units, units),
            from_summary=layer(second_units, units),
            second_bias=np.zeros((second_units, 1), np.float32),
            second_output=layer(1, second_units),
        )

    def forward(self, shortlists: Shortlists) -> Activations:
        """Each query has its own matrix products, so that the rest of a batch cannot change its rounding."""
        inputs = shortlists.levels.astype(np.float32)
        scores = np.where(shortlists.candidates == NO_ITEM, np.float32(-np.inf), np.float32(0))
        hidden = self.input @ inputs
        _rectify_and_sum(hidden, np.tile(self.bias, (len(inputs), 1, 1)), self.output, scores)
        guesses = _softmax(scores)
        summary = hidden @ guesses[:, :, None]
        second = self.second_input @ hidden
        _rectify_and_sum(second, self.from_summary @ summary + self.second_bias, self.second_output, scores)
        return Activations(inputs, hidden, guesses, summary, second, _softmax(scores))

    def rank(self, shortlists: Shortlists, ranking: Ranking) -> None:
        keys = np.empty(shortlists.candidates.shape[1], np.int64)
        for first in range(0, len(shortlists.candidates), _QUERIES_IN_CACHE):
            rows = slice(first, first + _QUERIES_IN_CACHE)
            some = shortlists.take(rows)
            _write_lists(
                some.candidates, self.forward(some).probabilities, keys, ranking.items[rows], ranking.scores[rows]
            )


def _softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


@hot_kernel
def _rectify_and_sum(hidden: np.ndarray, bias: np.ndarray, output: np.ndarray, scores: np.ndarray) -> None:
    """Adds each query's bias to `hidden` and applies ReLU in place. Then adds the weighted units to `scores`."""
    for query in range(hidden.shape[0]):
        for unit in range(hidden.shape[1]):
            offset = bias[query, unit, 0]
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
