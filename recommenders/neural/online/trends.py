"""What is being clicked right now. An item's trends, each times a learned weight, are added to its score.

Counts follow a new item within a minute, where gradient steps on its vector take many.
"""

import numpy as np

from nextclick.recommenders.interface import NO_ITEM
from nextclick.recommenders.kernels.compiler import kernel
from nextclick.recommenders.neural.online.recent import CONTEXT

SPANS = (200, 1_000, 4_000)
"""Clicks are counted among the latest so many."""

N_TRENDS = 2 * len(SPANS) + 1
"""For each span, log(1 + count) of the clicks that followed another and of those that began a session. Last comes 1
for an item that has any click in the longest span.
"""

_LOG_COUNTS = np.log1p(np.arange(SPANS[-1] + 1), dtype=np.float32)


def trends_of(items: np.ndarray, recent: np.ndarray, moments: np.ndarray, n_items: int) -> np.ndarray:
    """float32[moments, items, N_TRENDS]. A moment is a row of `recent`, and only the clicks before it count."""
    return _count(items, recent, moments, np.zeros(n_items, np.int32), _LOG_COUNTS)


@kernel
def _count(
    items: np.ndarray, recent: np.ndarray, moments: np.ndarray, slots: np.ndarray, log_counts: np.ndarray
) -> np.ndarray:
    for place, item in enumerate(items):
        slots[item] = place + 1  # slot 0 takes the clicks on all other items
    trends = np.empty((len(moments), len(items), N_TRENDS), np.float32)
    for number, moment in enumerate(moments):
        counts = np.zeros((len(items) + 1, 2), np.int32)
        end = moment
        for span, length in enumerate(SPANS):
            start = max(0, moment - length)
            for row in range(start, end):
                begins_session = int(recent[row, CONTEXT - 1] == NO_ITEM)
                counts[slots[recent[row, CONTEXT]], begins_session] += 1
            end = start
            for place in range(len(items)):
                trends[number, place, 2 * span] = log_counts[counts[place + 1, 0]]
                trends[number, place, 2 * span + 1] = log_counts[counts[place + 1, 1]]
        for place in range(len(items)):
            trends[number, place, -1] = counts[place + 1, 0] + counts[place + 1, 1] > 0
    return trends
