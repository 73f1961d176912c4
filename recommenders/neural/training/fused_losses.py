"""The two losses in common use, in a few passes over the scores. On a CPU they are several times as fast as torch's.

`losses.py` defines them, and the notation. Here scores are [candidates, clicks], so that a vector instruction works on
neighbouring clicks, and their gradient takes their place.
"""

import math

import numpy as np

from nextclick.recommenders.neural.functions import LEAST_EXPONENT, exp, larger, vectorised

TINY = 1e-24
"""Keeps the logarithm of a share finite."""

_LOWEST = np.float32(-1e6)  # a score with no share of a softmax
_ZERO, _ONE, _TWO = map(np.float32, (0, 1, 2))


@vectorised
def cross_entropy(scores: np.ndarray, offsets: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    """Each candidate's offset is added to its scores first."""
    candidates, clicks = scores.shape
    peaks = np.full(clicks, _LOWEST)
    for candidate in range(candidates):
        offset = offsets[candidate]
        for click in range(clicks):
            peaks[click] = larger(scores[candidate, click] + offset, peaks[click])

    totals = np.zeros(clicks, np.float32)
    for candidate in range(candidates):
        offset = offsets[candidate]
        count = repeats[candidate]
        for click in range(clicks):
            scores[candidate, click] = weight = count * exp(scores[candidate, click] + offset - peaks[click])
            totals[click] += weight

    for click in range(clicks):
        totals[click] = _ONE / totals[click]
    for candidate in range(candidates):
        for click in range(clicks):
            scores[candidate, click] *= totals[click]

    values = np.empty(clicks, np.float32)
    for click in range(clicks):
        values[click] = -math.log(scores[click, click] + TINY)
        scores[click, click] -= 1
    return values


@vectorised
def bpr_max(scores: np.ndarray, repeats: np.ndarray, elu: np.float32, bpreg: np.float32) -> np.ndarray:
    """The scores first pass through an ELU that reaches `elu` below zero, or through nothing if that is 0."""
    candidates, clicks = scores.shape
    targets = np.empty(clicks, np.float32)
    peaks = np.full(clicks, _LOWEST)
    for candidate in range(candidates):
        if elu:
            for click in range(clicks):
                score = scores[candidate, click]
                scores[candidate, click] = larger(score, _ZERO) + elu * (exp(-larger(-score, _ZERO)) - _ONE)
        if candidate < clicks:
            targets[candidate] = scores[candidate, candidate]
            scores[candidate, candidate] = _LOWEST
        for click in range(clicks):
            peaks[click] = larger(scores[candidate, click], peaks[click])

    # One exponential serves both the softmax and the sigmoid: sigmoid(r - r_j) = 1 / (1 + odds * exp(r_j - peak)).
    odds = np.empty(clicks, np.float32)
    for click in range(clicks):
        odds[click] = math.exp(min(peaks[click] - targets[click], -LEAST_EXPONENT))
    totals = np.zeros(clicks, np.float32)
    wins = np.zeros(clicks, np.float32)
    penalties = np.zeros(clicks, np.float32)
    for candidate in range(candidates):
        count = repeats[candidate]
        for click in range(clicks):
            score = scores[candidate, click]
            power = exp(score - peaks[click])
            weight = count * power
            totals[click] += weight
            wins[click] += weight / (_ONE + odds[click] * power)
            penalties[click] += weight * score * score

    values = np.empty(clicks, np.float32)
    for click in range(clicks):
        totals[click] = _ONE / totals[click]
        wins[click] = 1 / (wins[click] * totals[click] + TINY)
        penalties[click] *= totals[click]
        values[click] = bpreg * penalties[click] + math.log(wins[click])

    pulls = np.zeros(clicks, np.float32)
    for candidate in range(candidates):
        count = repeats[candidate]
        for click in range(clicks):
            score = scores[candidate, click]
            power = exp(score - peaks[click])
            win = _ONE / (_ONE + odds[click] * power)
            share = count * power * totals[click]
            pull = win * win * wins[click]
            pulls[click] += share * pull
            gradient = share * (bpreg * (score * (score + _TWO) - penalties[click]) + _ONE - pull)
            scores[candidate, click] = gradient * _elu_slope(score, elu)
    for click in range(clicks):
        scores[click, click] = (pulls[click] - 1) * _elu_slope(targets[click], elu)
    return values


@vectorised
def _elu_slope(activated: np.float32, elu: np.float32) -> np.float32:
    return activated + elu if (activated <= 0) & (elu > 0) else _ONE
