"""Top-k selection on integer keys that pack a score above a tie-breaker, so that one comparison orders both."""

import math

import numpy as np

from nextclick.recommenders.interface import MAX_ITEMS, NO_ITEM, Ranking
from nextclick.recommenders.kernels.compiler import hot_kernel, loop_kernel
from nextclick.recommenders.kernels.instructions import BLOCK, count_above

ITEM_BITS = MAX_ITEMS.bit_length() - 1
_LOWEST_KEY = -(1 << 63)
_SAMPLE = 2 * BLOCK  # keys from which a pivot is chosen
_MOST_PLACED_BY_COUNTING = 512  # counting the keys above each has no branches, but takes quadratic time


def empty_ranking(n: int, k: int) -> Ranking:
    return Ranking(np.full((n, k), NO_ITEM, np.int32), np.zeros((n, k), np.float32))


@hot_kernel
def rank_key(score: float, tie_breaker: int, tie_bits: int) -> int:
    """Orders by a positive score, then by the higher tie-breaker.

    The tie-breaker takes the place of the score's last bits. Rounding those away also makes equal sums tie,
    whatever order they were added in.
    """
    rounded = np.float64(score).view(np.int64) + (1 << (tie_bits - 1))
    return (rounded >> tie_bits << tie_bits) | tie_breaker  # type: ignore[return-value]


@hot_kernel
def item_key(score: float, item: int) -> int:
    """Orders by score, then by the item seen first."""
    return rank_key(score, MAX_ITEMS - 1 - item, ITEM_BITS)


@hot_kernel
def signed_item_key(score: np.float32, item: int) -> int:
    """An `item_key` for a score of either sign. A float32 leaves room for the item, so nothing is rounded."""
    magnitude = np.float64(abs(score)).view(np.int64)
    return (magnitude if score > 0 else -magnitude) | (MAX_ITEMS - 1 - item)  # type: ignore[return-value]


@hot_kernel
def item_of_key(key: int) -> int:
    return MAX_ITEMS - 1 - (key & (MAX_ITEMS - 1))


@hot_kernel
def score_of(key: int) -> float:
    bits = key >> ITEM_BITS << ITEM_BITS
    return math.copysign(np.int64(abs(bits)).view(np.float64), bits)


@hot_kernel
def _partition(keys: np.ndarray, pivot: int) -> int:
    """Moves the keys above the pivot to the front, without a branch to mispredict, and counts them."""
    above = np.uint64(0)
    for i in range(len(keys)):
        key = keys[i]
        keys[i] = keys[above]
        keys[above] = key
        above += np.uint64(key > pivot)
    return np.int64(above)  # type: ignore[return-value]


@hot_kernel
def _pivot_near(keys: np.ndarray, k: int) -> int:
    """A key that about k others are above. It errs towards the middle, so that the k-th ends up on the smaller side.

    It is never the greatest, so that neither side of the split is empty.
    """
    n = len(keys)
    if n < 4 * _SAMPLE:
        a, b, c = keys[n // 4], keys[n // 2], keys[n - 1 - n // 8]
        greatest, median, least = max(max(a, b), c), max(min(a, b), min(max(a, b), c)), min(min(a, b), c)
        return min(greatest if 5 * k < n else least if 5 * (n - k) < n else median, greatest - 1)
    stride = np.uint64(n // _SAMPLE)
    for i in range(_SAMPLE):
        keys[i], keys[stride * np.uint64(i)] = keys[stride * np.uint64(i)], keys[i]
    wanted = k * _SAMPLE // n + (1 if 2 * k < n else -1)
    pivot = _LOWEST_KEY
    for i in range(_SAMPLE):
        above = count_above(keys, 0, keys[i]) + count_above(keys, BLOCK, keys[i])
        pivot = max(pivot, keys[i] if above >= wanted else _LOWEST_KEY)
    return pivot


@loop_kernel
def select_largest(keys: np.ndarray, k: int) -> int:
    """Quickselect: moves the k largest of distinct keys to the front, in no particular order, and counts them."""
    low, high = 0, len(keys)
    while low < k < high:
        pivot = _pivot_near(keys[low:high], k - low)
        split = low + _partition(keys[low:high], pivot)
        if split > k:
            high = split
        else:
            low = split
    return min(k, len(keys))


@loop_kernel
def sort_descending(keys: np.ndarray) -> None:
    """Shell's sort, which needs no memory."""
    gap = len(keys)
    while gap > 1:
        gap = max(1, gap * 4 // 9)
        for i in range(gap, len(keys)):
            key = keys[i]
            place = i
            while place >= gap and keys[place - gap] < key:
                keys[place] = keys[place - gap]
                place -= gap
            keys[place] = key


@hot_kernel
def write_best(keys: np.ndarray, items: np.ndarray, scores: np.ndarray) -> None:
    """Writes the items and scores of the largest keys, best first, into one row of a Ranking.

    The keys are distinct `item_key`s, and are left in another order.
    """
    best = keys[: select_largest(keys, len(items))]
    if len(best) > _MOST_PLACED_BY_COUNTING:
        sort_descending(best)
        for place, key in enumerate(best):
            items[place] = item_of_key(key)
            scores[place] = score_of(key)
        return
    for key in best:
        place = 0
        for other in range(len(best)):
            place += best[other] > key
        items[place] = item_of_key(key)
        scores[place] = score_of(key)
