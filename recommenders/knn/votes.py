"""The third step of a kNN query: each neighbour votes for the items that it holds.

s, q and q* are defined in `SessionKnn`.
"""

import math
from typing import NamedTuple

import numpy as np

from nextclick.recommenders.interface import MAX_ITEMS, RECENT_CLICKS
from nextclick.recommenders.kernels.compiler import hot_kernel, loop_kernel
from nextclick.recommenders.kernels.instructions import BLOCK, copy_block, fill_block, prefetch
from nextclick.recommenders.kernels.ranking import item_key
from nextclick.recommenders.knn.candidates import Sample
from nextclick.recommenders.knn.layout import IndexArrays, item_of, position_of
from nextclick.recommenders.knn.neighbours import Measure, weigh

_LOOK_AHEAD = 96  # how many neighbours ahead to prefetch
_NO_SCORE = -0.0  # adding any vote to it clears the sign, even a vote of 0


class Votes(NamedTuple):
    """One thread's buffers."""

    anchors: np.ndarray  # [2 * neighbour + 1] is its q*; [2 * neighbour] takes the writes for unshared items
    entries: np.ndarray  # those of all the neighbours
    owners: np.ndarray  # each entry's neighbour
    scores: np.ndarray  # by item; _NO_SCORE between queries
    scored: np.ndarray  # the items that have a score, and then their keys

    @classmethod
    def of(cls, k: int, n_items: int) -> "Votes":
        """With room for the writes that branch-free loops make past their end."""
        n_entries = k * RECENT_CLICKS + 2 * BLOCK
        return cls(
            anchors=np.zeros(2 * k, np.uint32),
            entries=np.zeros(n_entries, np.uint32),
            owners=np.zeros(n_entries, np.uint16),
            scores=np.full(n_items, _NO_SCORE),
            scored=np.zeros(n_items + 1, np.int64),
        )


@loop_kernel
def weigh_neighbours(
    index: IndexArrays, by_steps_back: np.ndarray, measure: Measure, neighbours: np.ndarray, sample: Sample
) -> None:
    """Leaves in `sample.similarities` each neighbour's similarity times its factor for s.

    The factor can go into the overlap, because a similarity is proportional to that in every model that has one.
    """
    for i in range(len(neighbours)):
        slot = neighbours[i]
        prefetch(index.slots, slot * index.slots.shape[1])
        mark = sample.marks[slot]
        sample.similarities[i] = sample.overlaps[mark] * by_steps_back[sample.steps_back[mark]]
    weigh(neighbours, sample.similarities, index, measure)


@hot_kernel
def prefetch_entries(slots: np.ndarray, entries: np.ndarray, slot: int) -> None:
    """Starts to load the first and last blocks of a slot's entries."""
    start = np.int64(slots[slot, 0])
    prefetch(entries, start)
    prefetch(entries, max(start + BLOCK, slots[slot + 1, 0]) - 1)


@loop_kernel
def gather_entries(slots: np.ndarray, entries: np.ndarray, neighbours: np.ndarray, votes: Votes) -> int:
    """Lays the neighbours' entries end to end, and counts them.

    A loop per neighbour would mispredict its end every few items. Here its first and last blocks are copied whatever
    its size, and the next neighbour overwrites any excess. Only a long session has blocks between them.
    """
    for slot in neighbours[:_LOOK_AHEAD]:
        prefetch_entries(slots, entries, slot)
    n = 0
    for i in range(len(neighbours)):
        prefetch_entries(slots, entries, neighbours[np.uint64(min(i + _LOOK_AHEAD, len(neighbours) - 1))])
        slot = neighbours[i]
        start = slots[slot, 0]
        size = np.int64(slots[slot + 1, 0]) - start
        offset = max(0, size - BLOCK)
        while True:
            copy_block(entries, start + offset, votes.entries, n + offset)
            fill_block(votes.owners, n + offset, i)
            if offset <= BLOCK:
                break
            offset -= BLOCK
        copy_block(entries, start, votes.entries, n)
        fill_block(votes.owners, n, i)
        n += size
    return n


@hot_kernel
def find_anchors(n_entries: int, in_query: np.ndarray, votes: Votes) -> None:
    """Sets each neighbour's q*.

    A neighbour's entries are newest first. So on a backward pass the last shared item written has the greatest q.
    """
    for i in range(n_entries - 1, -1, -1):
        owner = votes.owners[np.uint64(i)]
        entry = votes.entries[np.uint64(i)]
        votes.anchors[2 * owner + in_query[item_of(entry)]] = position_of(entry)


@loop_kernel
def score_items(
    weights: np.ndarray, by_distance: np.ndarray, n_entries: int, in_query: np.ndarray, votes: Votes
) -> int:
    """Sums each item's terms over the neighbours that hold it, and counts the items."""
    if len(by_distance):
        find_anchors(n_entries, in_query, votes)
    n = np.uint64(0)
    for i in range(n_entries):
        owner = votes.owners[i]
        entry = votes.entries[i]
        term = weights[owner]
        if len(by_distance):
            term *= by_distance[np.uint64(RECENT_CLICKS + position_of(entry) - np.int64(votes.anchors[2 * owner + 1]))]
        score = votes.scores[item_of(entry)]
        votes.scores[item_of(entry)] = score + term
        votes.scored[n] = item_of(entry)
        n += np.uint64(np.float64(score).view(np.int64) < 0)
    return np.int64(n)  # type: ignore[return-value]


@loop_kernel
def item_keys(items: np.ndarray, n_sessions: int, idf: float, n_scored: int, votes: Votes) -> int:
    """Multiplies each score by 1 + idf * ln(sessions / clicks). Writes keys for the positive ones, and counts them."""
    log_sessions = math.log(n_sessions)
    n = np.uint64(0)
    for i in range(n_scored):
        item = votes.scored[i] & (MAX_ITEMS - 1)  # which shows LLVM that it is no index from the end
        score = votes.scores[item]
        votes.scores[item] = _NO_SCORE
        if idf:
            score *= 1 + idf * (log_sessions - items[item]["log_clicks"])
        votes.scored[n] = item_key(score, item)
        n += np.uint64(score > 0)
    return np.int64(n)  # type: ignore[return-value]
