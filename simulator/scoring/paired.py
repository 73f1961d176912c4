"""Models side by side on some of the graded lists."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nextclick.simulator.scoring.intervals import Estimate, Sample
from nextclick.simulator.scoring.lift import lift_of
from nextclick.simulator.scoring.ranks import rank_gains


class Paired(NamedTuple):
    """One model's estimates, each by metric."""

    accuracy: dict[str, Estimate]
    differences: dict[str, Estimate]  # from the reference, which itself has none
    lift: dict[str, Estimate]  # over the baseline, if there is one and it had a hit


class Pairing(NamedTuple):
    ranks: dict[str, np.ndarray]  # int16, by model: one for each graded list
    k: int
    reference: str  # the model that differences are from
    is_baseline: bool  # the user chose the reference, and so wants lifts over it

    def on(
        self, whole: Sample, rows: np.ndarray, metrics: Sequence[str], weights: np.ndarray | None = None
    ) -> dict[str, Paired]:
        """By model, on these rows of the whole sample. Each row counts by its weight."""
        weights = np.ones(len(rows)) if weights is None else weights
        gains = rank_gains(self.k)
        earned = {
            model: {metric: gains[metric][ranks[rows]] * weights for metric in metrics}
            for model, ranks in self.ranks.items()
        }
        return pair(whole.take(rows), earned, weights, self.reference, self.is_baseline)


def pair(
    sample: Sample, earned: dict[str, dict[str, np.ndarray]], weights: np.ndarray, reference: str, is_baseline: bool
) -> dict[str, Paired]:
    """By model, from what each of the sample's rows has earned, by model and metric, out of its weight."""
    figures = {model: Paired({}, {}, {}) for model in earned}
    for model, paired in figures.items():
        for metric, by_model in earned[model].items():
            by_reference = earned[reference][metric]
            paired.accuracy[metric] = sample.ratio(by_model, weights).as_share()
            if model != reference:
                paired.differences[metric] = sample.ratio(by_model - by_reference, weights)
                if is_baseline and (lift := lift_of(sample, by_model, by_reference)):
                    paired.lift[metric] = lift
    return figures
