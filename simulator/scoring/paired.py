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
        sample = Sample(whole.sessions[rows])
        weights = np.ones(len(rows)) if weights is None else weights
        gains = rank_gains(self.k)
        ranks = {model: its_ranks[rows] for model, its_ranks in self.ranks.items()}
        figures = {model: Paired({}, {}, {}) for model in ranks}
        for metric in metrics:
            by_reference = gains[metric][ranks[self.reference]] * weights
            for model, paired in figures.items():
                earned = gains[metric][ranks[model]] * weights
                paired.accuracy[metric] = sample.ratio(earned, weights).as_share()
                if model == self.reference:
                    continue
                paired.differences[metric] = sample.ratio(earned - by_reference, weights)
                if self.is_baseline and (lift := lift_of(sample, earned, by_reference)):
                    paired.lift[metric] = lift
        return figures
