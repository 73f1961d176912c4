"""The second step of a kNN query: the k candidates that are most similar to it."""

from typing import NamedTuple

import numpy as np

from nextclick.recommenders.kernels.compiler import hot_kernel, loop_kernel
from nextclick.recommenders.kernels.ranking import rank_key, select_largest
from nextclick.recommenders.knn.candidates import OWN, SEVERAL, Sample
from nextclick.recommenders.knn.layout import IndexArrays, Weighting, size_of

_SLOT_BITS = 31  # the low bits of a neighbour's key hold its slot
_NO_FLOOR = (1 << _SLOT_BITS) - 1  # the highest key of a candidate with no similarity
_HALVINGS = 0.5 ** np.arange(700)  # older sessions all get the last of these, so that none underflows to zero


class Measure(NamedTuple):
    """What turns an overlap into a similarity, for one query."""

    by_size: np.ndarray
    overlap_alone: bool
    jaccard: bool
    distinct: int  # the query's items
    most_doublings: int  # those of the newest candidate, by which all priors are scaled


@hot_kernel
def measure_for(index: IndexArrays, weighting: Weighting, distinct: int, n_lists: int, sample: Sample) -> Measure:
    newest = 0  # of the candidates with any overlap. It heads a list, unless the current session does.
    decays = len(index.priors) > 0
    for opened in sample.lists[: n_lists * decays]:
        for slot in index.postings[max(opened["unread"], opened["end"] - 2) : opened["end"]]:
            if sample.overlaps[sample.marks[slot]] > 0:
                newest = max(newest, slot)
    doublings = index.priors[newest]["doublings"] if decays else 0
    return Measure(weighting.by_size, weighting.overlap_alone, weighting.jaccard, distinct, doublings)


@hot_kernel
def prior_of(slot: int, priors: np.ndarray, most_doublings: int) -> float:
    """A session that is newer than every candidate with an overlap gets the lowest, so that the index is in range."""
    halvings = min((most_doublings - priors[slot]["doublings"]) & 0xFFFFFFFF, len(_HALVINGS) - 1)
    return priors[slot]["factor"] * _HALVINGS[halvings]


@loop_kernel
def weigh(slots: np.ndarray, similarities: np.ndarray, index: IndexArrays, measure: Measure) -> None:
    """Turns these candidates' overlaps into similarities."""
    if measure.jaccard:
        for i in range(len(slots)):
            similarities[i] /= measure.distinct + size_of(index.slots, slots[i]) - similarities[i]
    elif len(index.priors):
        for i in range(len(slots)):
            similarities[i] *= prior_of(slots[i], index.priors, measure.most_doublings)
    elif not measure.overlap_alone:
        for i in range(len(slots)):
            similarities[i] *= measure.by_size[size_of(index.slots, slots[i])]


@hot_kernel
def best_case(overlap: float, newest: int, index: IndexArrays, measure: Measure) -> int:
    """A key that no session beats if it has this overlap and is no newer than `newest`: it would hold just one item."""
    if measure.jaccard:
        overlap /= measure.distinct
    elif len(index.priors):
        for_age = prior_of(newest, index.priors, measure.most_doublings) / measure.by_size[size_of(index.slots, newest)]
        overlap *= (for_age + 2 * _HALVINGS[-1]) * (1 + 1e-14)  # with room for the oldest sessions, and for rounding
    return rank_key(overlap, newest, _SLOT_BITS)


@loop_kernel
def pick_by_mark(slots: np.ndarray, marks: np.ndarray, mark: int, picked: np.ndarray) -> int:
    """Copies the slots that have this mark, and counts them."""
    n = np.uint64(0)
    for i in range(len(slots)):
        slot = slots[i]
        picked[n] = slot
        n += np.uint64(marks[slot] == mark)
    return np.int64(n)  # type: ignore[return-value]


@loop_kernel
def write_keys(slots: np.ndarray, similarities: np.ndarray, floor: int, keys: np.ndarray) -> int:
    """Writes the keys that beat the floor, and counts them."""
    n = np.uint64(0)
    for i in range(len(slots)):
        key = rank_key(similarities[i], slots[i], _SLOT_BITS)
        keys[n] = key
        n += np.uint64(np.uint64(key) > np.uint64(floor))
    return np.int64(n)  # type: ignore[return-value]


@loop_kernel
def keep_best(keys: np.ndarray, k: int) -> int:
    """Moves the k best keys to the front, and returns the lowest of those."""
    floor = keys[select_largest(keys, k) - 1]
    for i in range(k):
        floor = min(floor, keys[i])
    return floor


@hot_kernel
def stretch(k: int, n_keys: int, floor: int, measure: Measure) -> int:
    """How many postings to weigh at once: few enough to get a floor early, and enough to seldom have to raise it."""
    if not measure.overlap_alone:
        return 2 * k if floor == _NO_FLOOR else 8 * k
    return max(k - n_keys, k // 8) * 5 // 4 + 8  # the newest are the nearest, so it need only fill the k


@hot_kernel
def nearest(index: IndexArrays, k: int, measure: Measure, n_lists: int, n_marks: int, sample: Sample) -> int:
    """Picks the k most similar candidates, and returns their number. The more recent wins a tie.

    Those that share several items are all weighed. The others are taken list by list, a stretch at a time. Once there
    are k, their lowest key is a floor, which rules out the rest of any list that is too light or too old.
    """
    keys = sample.keys
    floor = _NO_FLOOR
    slots = sample.marked[SEVERAL:n_marks]
    similarities = sample.similarities
    for i in range(len(slots)):
        similarities[i] = sample.overlaps[SEVERAL + i]
    weigh(slots, similarities, index, measure)
    n = write_keys(slots, similarities, floor, keys)
    for i in range(n_lists):
        overlap = sample.overlaps[i]
        first = sample.lists[i]["unread"]
        end = sample.lists[i]["end"]
        while end > first and overlap > 0:
            newest = index.postings[end - 1]
            if sample.marks[newest] != OWN and best_case(overlap, newest, index, measure) <= floor:
                break
            slots = index.postings[max(first, end - stretch(k, n, floor, measure)) : end]
            end -= len(slots)
            slots = sample.picked[: pick_by_mark(slots, sample.marks, i, sample.picked)]
            for j in range(len(slots)):
                similarities[j] = overlap
            weigh(slots, similarities, index, measure)
            n += write_keys(slots, similarities, floor, keys[n:])
            if n >= (k if floor == _NO_FLOOR else 2 * k):
                floor = keep_best(keys[:n], k)
                n = k
    if n > k:
        keep_best(keys[:n], k)
        n = k
    for i in range(n):
        sample.picked[i] = keys[i] & _NO_FLOOR
    return n
