"""The output layer in training: each click is scored against the batch's targets and a shared sample of items."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import pad

from nextclick.recommenders.kernels.compiler import kernel
from nextclick.recommenders.neural.hardware import product_dtype
from nextclick.recommenders.neural.products import product
from nextclick.recommenders.neural.tables import gather
from nextclick.recommenders.neural.training.losses import Objective
from nextclick.recommenders.neural.training.random_source import RandomSource

FEWEST_CLICKS_TO_NARROW = 96
"""In a smaller batch, converting the factors to `product_dtype` takes longer than it saves."""

SIZE_STEP = 32
"""A sample's distinct items are padded to a multiple of this, since torch compiles a product for each size."""


class Sampling(NamedTuple):
    n_sample: int
    sample_alpha: float
    logq: float


class Feedback(NamedTuple):
    losses: torch.Tensor  # [clicks]
    to_vectors: torch.Tensor  # [clicks, units], the gradient by the session vectors
    items: torch.Tensor  # [candidates]
    room: torch.Tensor  # [candidates + spare, units + 1]: `to_items`, then rows for `tied` to fill

    @property
    def to_items(self) -> torch.Tensor:
        """The gradient by the candidates' rows of the item table."""
        return self.room[: len(self.items)]

    def tied(self, inputs: torch.Tensor, to_inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The item table's gradients and their rows, when it gave an input vector for each spare row too."""
        self.room[self.items.numel() :] = pad(to_inputs, (0, 1))
        return self.room, torch.cat([self.items, inputs])


class SampledOutput:
    """An item that is drawn several times for a batch is scored once, and counts that many times in the loss."""

    def __init__(
        self, table: torch.Tensor, counts: np.ndarray, objective: Objective, sampling: Sampling, random: RandomSource
    ) -> None:
        self._table = table
        self._objective = objective
        self._sampling = sampling
        self._samples = random.samples(counts, sampling.sample_alpha, sampling.n_sample)
        # These undo the advantage that sampling by popularity gives to rare items.
        self._offsets = (-sampling.logq * np.log(counts.clip(min=1))).astype(np.float32)
        self._places = np.full(len(table), -1, np.int32)
        self._dtype = product_dtype(table.device)

    def __call__(self, vectors: torch.Tensor, targets: torch.Tensor, spare: int = 0) -> Feedback:
        alpha = self._sampling.sample_alpha
        columns = _candidates(targets.cpu().numpy(), next(self._samples), self._offsets, alpha, self._places)
        items, offsets, repeats = (torch.as_tensor(column, device=targets.device) for column in columns)
        # The candidates' gradients later take the place of their vectors, which is still in the cache.
        room = self._table.new_empty(items.numel() + spare, self._table.shape[1])
        rows = room[: items.numel()]
        gather(self._table, items, out=rows)
        dtype = self._dtype if targets.numel() >= FEWEST_CLICKS_TO_NARROW else torch.float32
        candidates = rows.to(dtype)
        queries = pad(vectors, (0, 1), value=1.0).to(dtype)

        # The candidates are the left factor, which `product` takes as it lies.
        losses, gradient = self._objective(product(candidates, queries.T).float().T, offsets, repeats)
        to_scores = gradient.T.to(dtype)
        to_vectors = product(candidates.T, to_scores)[:-1].T.float()
        product(to_scores, queries, out=rows)
        return Feedback(losses, to_vectors, items, room)


@kernel
def _candidates(
    targets: np.ndarray, drawn: np.ndarray, item_offsets: np.ndarray, alpha: float, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The targets and then the distinct drawn items, with their offsets and repeats. `places` is scratch, all -1."""
    items = np.empty(len(targets) + len(drawn), np.int64)
    repeats = np.zeros(len(items), np.float32)
    for end in range(len(targets)):
        items[end] = targets[end]
        repeats[end] = 1
    end = len(targets)
    for item in drawn:
        is_new = places[item] < 0
        place = places[item] = max(places[item], end * is_new)  # a branch here would be a toss of a coin
        items[place] = item
        repeats[place] += 1
        end += is_new
    while end < len(items) and (end - len(targets)) % SIZE_STEP:
        items[end] = drawn[0]
        end += 1

    offsets = np.empty(end, np.float32)
    for place in range(end):
        offsets[place] = item_offsets[items[place]] * (1 if place < len(targets) else alpha)
        places[items[place]] = -1
    return items[:end], offsets, repeats[:end]
