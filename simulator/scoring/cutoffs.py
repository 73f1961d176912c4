"""Accuracy at cutoffs that are shorter than the lists."""

from collections.abc import Mapping, Sequence

import numpy as np

from nextclick.errors import InputError
from nextclick.simulator.scoring.intervals import Estimate, Sample, accuracy_of
from nextclick.simulator.scoring.metrics import figure_key
from nextclick.simulator.scoring.ranks import ranks_within


def accuracy_at(
    cutoffs: Sequence[int], sample: Sample, ranks: Mapping[str, np.ndarray], k: int
) -> dict[str, dict[str, Estimate]]:
    """By model and `figure_key`. `ranks` are by model, in lists of `k` items."""
    figures: dict[str, dict[str, Estimate]] = {}
    for cutoff in cutoffs:
        if cutoff > k:
            raise InputError(f"--at {cutoff} is past the end of the lists: the run has k = {k}")
        for model, model_ranks in ranks.items():
            for metric, estimate in accuracy_of(sample, ranks_within(model_ranks, cutoff), cutoff).items():
                figures.setdefault(model, {})[figure_key(metric, cutoff)] = estimate
    return figures
