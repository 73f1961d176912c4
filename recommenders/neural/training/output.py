"""The output layer in training: each click is scored against the batch's targets and a shared sample of items."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import pad

from nextclick.recommenders.neural.hardware import product_dtype
from nextclick.recommenders.neural.training.losses import Objective
from nextclick.recommenders.neural.training.random_source import RandomSource


class Sampling(NamedTuple):
    n_sample: int
    sample_alpha: float
    logq: float


class Feedback(NamedTuple):
    losses: torch.Tensor  # [clicks]
    to_vectors: torch.Tensor  # [clicks, units], the gradient by the session vectors
    items: torch.Tensor  # [candidates]
    to_items: torch.Tensor  # [candidates, units + 1], the gradient by their rows of the item table

    def tied(self, inputs: torch.Tensor, to_inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The item table's gradients and their rows, when it gave the input vectors too."""
        rows = torch.cat([self.items, inputs])
        gradients = torch.empty(len(rows), self.to_items.shape[1], device=rows.device)
        gradients[: len(self.items)] = self.to_items
        gradients[len(self.items) :] = pad(to_inputs, (0, 1))
        return gradients, rows


class SampledOutput:
    def __init__(
        self, table: torch.Tensor, counts: np.ndarray, objective: Objective, sampling: Sampling, random: RandomSource
    ) -> None:
        self._table = table
        self._objective = objective
        self._sampling = sampling
        self._samples = random.samples(counts, sampling.sample_alpha, sampling.n_sample)
        self._log_counts = torch.from_numpy(counts).to(table).log()
        self._dtype = product_dtype(table.device)

    def __call__(self, vectors: torch.Tensor, targets: torch.Tensor) -> Feedback:
        items = torch.cat([targets, next(self._samples)])
        candidates = self._table.index_select(0, items).to(self._dtype)
        queries = pad(vectors, (0, 1), value=1.0).to(self._dtype)
        scores = (queries @ candidates.T).float()
        if self._sampling.logq:  # undoes the advantage that sampling by popularity gives to rare items
            log_chances = self._log_counts.index_select(0, items)
            log_chances[len(targets) :] *= self._sampling.sample_alpha
            scores.sub_(log_chances, alpha=self._sampling.logq)
        losses, gradient = self._objective(scores)
        gradient = gradient.to(self._dtype)
        return Feedback(losses, (gradient @ candidates)[:, :-1].float(), items, gradient.T @ queries)
