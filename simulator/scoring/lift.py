"""Lift: a model's gain over a baseline on the same lists, as a share of the baseline's figure."""

import numpy as np

from nextclick.simulator.scoring.intervals import Estimate, Sample
from nextclick.simulator.scoring.ranks import rank_gains


def lift_of(sample: Sample, earned: np.ndarray, by_baseline: np.ndarray) -> Estimate | None:
    """From what each list earned. None if the baseline earned nothing.

    The interval allows for the baseline's own figure being uncertain. It needs enough sessions in which the baseline
    earned something.
    """
    if not by_baseline.any():
        return None
    lift = sample.ratio(earned - by_baseline, by_baseline)
    return lift if lift.low is None else Estimate(lift.value, max(lift.low, -1.0), lift.high)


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
