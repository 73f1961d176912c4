"""Whether one model beats another on other days and with other seeds too, and not only on those that were run."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from nextclick.simulator.scoring.intervals import Estimate

LEVEL = 0.05
"""The chance that an experiment claims any difference where there is none."""

_LEVELS = np.geomspace(1, 1e-9, 1000)
"""The levels at which margins are worked out. A p-value is read off between them."""
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(64)


class FoldTest(NamedTuple):
    estimate: Estimate
    """The mean difference and its 95% interval."""
    p: float | None
    """Two-sided, and not yet corrected for other comparisons. None for a single fold."""


def compare_over_folds(model: np.ndarray, baseline: np.ndarray, session_variances: Sequence[float]) -> FoldTest:
    """A t-test on the folds' differences, widened for the luck of the seeds and of the sessions.

    At any level, the margin is sqrt(sum of variance * t^2) over the sources of doubt, each with the threshold t of its
    own degrees of freedom. Pooled degrees of freedom would claim too much from three seeds that happen to agree.

    `model` and `baseline` are float64[folds, seeds], with one column for a model that has no seed.
    `session_variances` has, for each fold, the variance that its difference gets from the sampling of sessions alone.
    """
    differences = model.mean(axis=1) - baseline.mean(axis=1)
    mean = float(differences.mean())
    n_folds = len(differences)
    if n_folds < 2:
        return FoldTest(Estimate(mean), None)

    # The folds' spread includes their sessions' noise, so one that is smaller than that noise is itself a fluke.
    from_folds = max(float(differences.var(ddof=1)), float(np.mean(session_variances))) / n_folds
    squared_margins = from_folds * _student_thresholds(n_folds - 1) ** 2
    for figures in (model, baseline):
        n_seeds = figures.shape[1]
        if n_seeds > 1:
            # A seed that is lucky on every fold alike does not show in the folds' spread.
            from_seeds = figures.mean(axis=0).var(ddof=1) / n_seeds
            squared_margins += from_seeds * _student_thresholds(n_seeds - 1) ** 2
    margins = np.sqrt(squared_margins)
    if not margins.any():  # nothing varies, so nothing is known of the spread
        return FoldTest(Estimate(mean), 1.0)

    margin = float(np.interp(-math.log(LEVEL), -np.log(_LEVELS), margins))
    p = float(np.interp(abs(mean), margins, _LEVELS))
    return FoldTest(Estimate(mean, mean - margin, mean + margin), p)


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrects each p-value for the number of them, however they depend on each other.

    >>> holm([0.01, 0.04, 0.03])
    [0.03, 0.06, 0.06]
    """
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    corrected = np.empty(len(order))
    corrected[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return corrected.tolist()


@cache
def _student_thresholds(freedom: int) -> np.ndarray:
    """For each of `_LEVELS`, the t that Student's |T| exceeds with that chance.

    With T = sqrt(freedom) / tan(u), the density of the angle u goes as sin(u)^(freedom - 1). Bisection finds the angle.
    """

    def area_up_to(ends: np.ndarray) -> np.ndarray:
        angles = np.outer(ends / 2, _NODES + 1)
        return np.sin(angles) ** (freedom - 1) @ _WEIGHTS * ends / 2

    low = np.zeros(len(_LEVELS))
    high = np.full(len(_LEVELS), math.pi / 2)
    wanted = _LEVELS * area_up_to(high)
    for _ in range(40):
        middle = (low + high) / 2
        is_past = area_up_to(middle) > wanted
        low = np.where(is_past, low, middle)
        high = np.where(is_past, middle, high)
    return math.sqrt(freedom) / np.tan(high)
