"""Lift: a model's gain over a baseline on the same lists, as a share of the baseline's figure."""

import math

import numpy as np

from nextclick.simulator.scoring.intervals import Estimate, Sample
from nextclick.simulator.scoring.ranks import rank_gains


def lift_of(sample: Sample, earned: np.ndarray, by_baseline: np.ndarray) -> Estimate | None:
    """From what each list earned. None if the baseline earned nothing.

    The interval is Fieller's: every lift x for which that of (difference - x * baseline) includes zero. So it excludes
    zero exactly when the paired difference does, and it allows for an uncertain baseline, as with few purchases.
    """
    baseline = sample.mean(by_baseline)
    if not baseline.value:
        return None
    difference = sample.mean(earned - by_baseline)
    model = sample.mean(earned)
    lift = difference.value / baseline.value
    if model.margin is None or baseline.margin is None or difference.margin is None or baseline.sign <= 0:
        return Estimate(lift)  # a baseline that may be zero leaves the lift without a bound
    # Squared margins add as variances do, and the model is the baseline plus the difference.
    covariance = (model.margin**2 - baseline.margin**2 - difference.margin**2) / 2
    # The ends are the roots of a * x**2 - 2 * b * x + c.
    a = baseline.value**2 - baseline.margin**2
    b = difference.value * baseline.value - covariance
    c = difference.value**2 - difference.margin**2
    spread = math.sqrt(max(0.0, b**2 - a * c))
    return Estimate(lift, max(-1.0, min(lift, (b - spread) / a)), max(lift, (b + spread) / a))


def lifts_of(sample: Sample, ranks: np.ndarray, baseline_ranks: np.ndarray, k: int) -> dict[str, Estimate]:
    """By metric. Empty if the baseline never had a hit."""
    lifts = {metric: lift_of(sample, gain[ranks], gain[baseline_ranks]) for metric, gain in rank_gains(k).items()}
    return {metric: lift for metric, lift in lifts.items() if lift is not None}


def lifts_by_model(
    sample: Sample, ranks: dict[str, np.ndarray], baseline: str | None, k: int
) -> dict[str, dict[str, Estimate]]:
    """By model and then by metric. The baseline has none, and without a baseline no model has."""
    if baseline is None:
        return {name: {} for name in ranks}
    return {name: {} if name == baseline else lifts_of(sample, ranks[name], ranks[baseline], k) for name in ranks}
