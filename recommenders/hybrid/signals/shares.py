"""Scores and counts as shares of a query's total, which mean the same in a small shop as in a large one."""

import numpy as np

from nextclick.recommenders.interface import NO_ITEM
from nextclick.recommenders.kernels.compiler import compiled, hot_kernel

WHOLE = 4096
"""A share of 100%. The ranker sees log(1 + signal), so it tells shares apart down to about one part in this many."""


@compiled(_nrt=False, fastmath={"reassoc"})
def to_shares(amounts: np.ndarray) -> None:
    """Turns each row into shares of its sum, in place."""
    for query in range(len(amounts)):
        total = 0.0
        for column in range(amounts.shape[1]):
            total += amounts[query, column]
        scale = WHOLE / total if total else 0.0
        for column in range(amounts.shape[1]):
            amounts[query, column] *= scale


@hot_kernel
def write_listed(
    items: np.ndarray, scores: np.ndarray, candidates: np.ndarray, by_item: np.ndarray, listed: np.ndarray
) -> None:
    """Writes into `listed` each candidate's score in its query's list, or 0 if it is not in the list.

    `by_item` is all zeros before and after, and has a last place for NO_ITEM.
    """
    for query in range(len(candidates)):
        length = 0
        while length < items.shape[1] and items[query, length] != NO_ITEM:
            by_item[np.uint32(items[query, length])] = scores[query, length]
            length += 1
        for column in range(candidates.shape[1]):
            listed[query, column] = by_item[candidates[query, column]]
        for place in range(length):
            by_item[np.uint32(items[query, place])] = 0
