"""One gradient step on the newest clicks and on some earlier ones."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from nextclick.recommenders.interface import NO_ITEM
from nextclick.recommenders.neural.config import OnlineConfig
from nextclick.recommenders.neural.networks import ITEM_TABLES, Encoder
from nextclick.recommenders.neural.online.recent import Candidates
from nextclick.recommenders.neural.online.rmsprop import descend
from nextclick.recommenders.neural.online.state import OnlineState
from nextclick.recommenders.neural.online.trends import trends_of
from nextclick.recommenders.neural.sequences import places_within

MAX_CLICKS = 640
MAX_NEW = 512
"""The most clicks in a step, and the most of them that are new. They bound the time for which it holds up a server."""

STRETCHES = 4
"""Earlier clicks are trained on again in so many stretches, drawn at random."""
EARLIER_PER_NEW = 1.5
REACH = 8_000
"""How far back among the recent clicks a stretch may start."""

TREND_RATE = 0.1

INPUT_WEIGHT = 2
"""An item's gradient as an input counts so many times. The gradient as an output is far larger, and would drown it."""


class StepSetup(NamedTuple):
    """What is the same for every step of a run."""

    config: OnlineConfig
    encoder: Encoder
    window: int  # how many clicks before a target the encoder reads
    barred: int  # how many of the last of those are on items that a list may not show


class StepExamples(NamedTuple):
    """Clicks to predict, from some stretches of the recent clicks. The last stretch is of the new ones."""

    moments: np.ndarray  # the row where each stretch starts
    stretches: np.ndarray  # that of each example
    targets: np.ndarray
    inputs: np.ndarray  # the items before each target, end to end
    lengths: np.ndarray  # how many each target has

    @classmethod
    def draw(cls, recent: np.ndarray, n_new: int, setup: StepSetup, rng: np.random.Generator) -> "StepExamples":
        first_new = len(recent) - n_new
        size = int(min(EARLIER_PER_NEW * n_new, MAX_CLICKS - n_new, first_new)) // STRETCHES
        earlier = rng.integers(max(0, len(recent) - REACH), first_new - size, STRETCHES, endpoint=True)
        moments = np.append(earlier, first_new)
        sizes = np.array([size] * STRETCHES + [n_new])
        rows = recent[np.repeat(moments, sizes) + places_within(sizes)]
        # A list needs a click before it, and cannot hit a target that it may not show.
        is_barred = (rows[:, -1 - setup.barred : -1] == rows[:, -1:]).any(axis=1)
        is_example = (rows[:, -2] != NO_ITEM) & ~is_barred
        contexts = rows[is_example, -1 - setup.window : -1]
        is_click = contexts != NO_ITEM
        stretches = np.repeat(np.arange(len(sizes)), sizes)[is_example]
        return cls(moments, stretches, rows[is_example, -1], contexts[is_click], is_click.sum(axis=1))

    def bar(self, scores: np.ndarray, items: np.ndarray, count: int) -> None:
        """Takes each example's last `count` inputs out of its `scores`, which are for the sorted `items`."""
        owners = np.repeat(np.arange(len(self.lengths)), self.lengths)
        columns = items.searchsorted(self.inputs).clip(max=len(items) - 1)
        is_barred = (items[columns] == self.inputs) & (places_within(self.lengths) >= self.lengths[owners] - count)
        scores[owners[is_barred], columns[is_barred]] = -np.inf


def take_step(state: OnlineState, setup: StepSetup, rng: np.random.Generator) -> np.ndarray:
    """Lowers the examples' cross-entropy under a sampled softmax. Returns the rows of `items` that changed."""
    # 1. Choose the clicks to predict, and the items to tell their targets from.
    examples = StepExamples.draw(state.recent, min(state.waiting, MAX_NEW), setup, rng)
    if not len(examples.targets):
        return examples.targets
    candidates = Candidates.draw(state.recent, examples.targets, state.known[: len(state.rows)], rng)

    # 2. Score each example with the trends of its own moment. Those of now would give its target away, and would
    # blame an item for clicks that it missed before it was published.
    trends = trends_of(candidates.items, state.recent, examples.moments, len(state.rows))
    offsets = trends @ state.trend_weights[:, 0] - state.boosts[candidates.items] - candidates.log_chances
    offsets = offsets[examples.stretches]
    examples.bar(offsets, candidates.items, setup.barred)

    # 3. The network's gradients come from autograd, and the output layer's in closed form, which is faster.
    is_tied = "inputs" not in state.matrices
    inputs = state.matrices["items"][examples.inputs, :-1] if is_tied else state.matrices["inputs"][examples.inputs]
    shared = {name: matrix for name, matrix in state.matrices.items() if name not in ITEM_TABLES}
    leaves = {name: torch.from_numpy(array).requires_grad_() for name, array in (shared | {"inputs": inputs}).items()}
    vectors = setup.encoder(leaves, leaves["inputs"], examples.lengths)

    queries = pad(vectors.detach(), (0, 1), value=1.0)
    outputs = torch.from_numpy(state.matrices["items"][candidates.items])
    to_scores = torch.from_numpy(offsets).addmm_(queries, outputs.T).softmax(1)
    to_scores.numpy()[np.arange(len(queries)), candidates.items.searchsorted(examples.targets)] -= 1
    to_vectors = to_scores @ outputs[:, :-1]
    *to_shared, to_inputs = torch.autograd.grad(vectors, list(leaves.values()), to_vectors, materialize_grads=True)
    to_outputs = to_scores.T @ queries

    # 4. Move the weights, now that nothing needs the old ones.
    for (name, matrix), gradient in zip(shared.items(), to_shared, strict=True):
        descend(matrix, state.squares[name], gradient.contiguous().numpy(), setup.config.online_learning_rate)
    # Only the new clicks say what a trend is worth: the vectors have already been fitted to the earlier ones.
    to_boosts = to_scores[int(examples.stretches.searchsorted(STRETCHES)) :].sum(0).numpy()
    descend(state.trend_weights, state.squares["trends"], (to_boosts @ trends[-1])[:, None], TREND_RATE)
    rate = setup.config.online_item_learning_rate
    if is_tied:
        items = np.concatenate([candidates.items, examples.inputs])
        return _move_items(state, "items", items, torch.cat([to_outputs, pad(INPUT_WEIGHT * to_inputs, (0, 1))]), rate)
    _move_items(state, "inputs", examples.inputs, to_inputs, rate)
    return _move_items(state, "items", candidates.items, to_outputs, rate)


def _move_items(state: OnlineState, table: str, items: np.ndarray, gradients: Tensor, rate: float) -> np.ndarray:
    """Takes a gradient for each of `items`, which may repeat. Returns the distinct ones."""
    rows, places = np.unique(items, return_inverse=True)
    totals = torch.zeros(len(rows), gradients.shape[1]).index_add_(0, torch.from_numpy(places), gradients)
    descend(state.matrices[table], state.squares[table], totals.numpy(), rate, rows)
    return rows
