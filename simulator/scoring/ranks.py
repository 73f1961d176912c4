"""The only place that turns a list and a target into a rank, and a rank into a figure."""

from collections.abc import Sequence

import numpy as np

from nextclick.recommenders.interface import NO_ITEM
from nextclick.recommenders.kernels.compiler import hot_kernel, kernel

MISS = 0


@hot_kernel
def rank_of(items: np.ndarray, target: int) -> int:
    """The target's first place in a list of item numbers, from 1, or MISS."""
    rank = MISS
    for place in range(len(items), 0, -1):  # to the very end, since a branch would be mispredicted
        rank = place if items[place - 1] == target else rank
    return MISS if target == NO_ITEM else rank


@kernel
def ranks_of(lists: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """int16[n], for lists of shape [n, k]."""
    ranks = np.empty(len(lists), np.int16)
    for row in range(len(lists)):
        ranks[row] = rank_of(lists[row], targets[row])
    return ranks


def rank_of_id(ids: Sequence[str], target: str) -> int:
    """`rank_of` for a list of the user's own ids."""
    return ids.index(target) + 1 if target in ids else MISS


def ranks_within(ranks: np.ndarray, cutoff: int) -> np.ndarray:
    """As if each list ended at that place."""
    return np.where(ranks <= cutoff, ranks, MISS)


def rank_gains(k: int) -> dict[str, np.ndarray]:
    """What a list earns under each accuracy metric, by the target's rank; index 0 is a miss."""
    ranks = np.arange(1, k + 1)
    gains = {"hr": np.ones(k), "mrr": 1 / ranks, "ndcg": 1 / np.log2(ranks + 1)}
    return {metric: np.append(0, gain) for metric, gain in gains.items()}
