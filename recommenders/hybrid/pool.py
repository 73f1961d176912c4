"""Chooses a query's candidates from the lists of several sources, by a vote whose weights are learned.

Which sources find the next click differs from site to site: on news it is trends, and on a sparse shop it is walks.
"""

from typing import NamedTuple

import numpy as np

from nextclick.recommenders.interface import NO_ITEM
from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.kernels.ranking import item_key, item_of_key, select_largest

DEPTH = 128
"""The greatest length of a source's list."""

_VOTE_BY_PLACE = (1 - np.arange(DEPTH) / 140).astype(np.float32)
_LEARNING_RATE = 0.15
_GREATEST_WEIGHT = 6
_IN_POOL = 128  # what an item's votes start from, so that they stay above zero
_CHOSEN = -1e9  # the votes of an item that is a candidate already


class Proposals(NamedTuple):
    certain: np.ndarray  # int32[n, any]: candidates that need no vote, such as the session's own items
    lists: np.ndarray  # int32[n, sources, DEPTH], best first; both are padded with NO_ITEM


def choose_candidates(proposals: Proposals, weights: np.ndarray, size: int, by_item: np.ndarray) -> np.ndarray:
    """int32[n, size]: the certain candidates in their order, then those with most votes, then NO_ITEM.

        votes(i) = sum over the sources that list i of weight * (1 - its place there / 140)

    `by_item` is all zeros before and after.
    """
    candidates = np.full((len(proposals.lists), size), NO_ITEM, np.int32)
    _choose(*proposals, weights, by_item, np.empty(len(weights) * DEPTH + 1, np.int64), candidates)
    return candidates


def learn_weights(proposals: Proposals, targets: np.ndarray) -> np.ndarray:
    """float32[sources]: one pass of Adagrad, over the queries in their order, on a softmax of the votes."""
    weights = np.zeros(proposals.lists.shape[1], np.float32)
    by_item = np.zeros(max(proposals.certain.max(), proposals.lists.max(), targets.max()) + 1, np.float32)
    pool = np.empty(len(weights) * DEPTH + 1, np.int64)
    _learn(*proposals, targets, weights, np.full(len(weights), 1e-3), by_item, pool)
    return weights


@hot_kernel
def _vote(certain: np.ndarray, lists: np.ndarray, weights: np.ndarray, votes: np.ndarray, pool: np.ndarray) -> int:
    """Writes one query's `votes`, by item. Puts the listed items that are not certain in `pool`, and counts them."""
    for item in certain:
        if item != NO_ITEM:
            votes[item] = _CHOSEN
    n = np.uint64(0)
    for source in range(len(lists)):
        for place in range(DEPTH):
            if lists[source, place] == NO_ITEM:
                break
            item = np.uint32(lists[source, place])
            is_new = votes[item] == 0
            pool[n] = item
            n += np.uint64(is_new)
            votes[item] += np.float32(_IN_POOL * is_new) + weights[source] * _VOTE_BY_PLACE[place]
    return np.int64(n)  # type: ignore[return-value]


@hot_kernel
def _choose(
    certain: np.ndarray,
    lists: np.ndarray,
    weights: np.ndarray,
    votes: np.ndarray,
    keys: np.ndarray,
    candidates: np.ndarray,
) -> None:
    for query in range(len(candidates)):
        n_pooled = _vote(certain[query], lists[query], weights, votes, keys)
        for place in range(n_pooled):
            item = np.uint32(keys[place])
            keys[place] = item_key(votes[item], keys[place])
            votes[item] = 0
        n = 0
        for item in certain[query]:
            if item != NO_ITEM and votes[item]:
                votes[item] = 0
                if n < candidates.shape[1]:
                    candidates[query, n] = item
                    n += 1
        for place in range(select_largest(keys[:n_pooled], candidates.shape[1] - n)):
            candidates[query, n + place] = item_of_key(keys[place])


@hot_kernel
def _learn(
    certain: np.ndarray,
    lists: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    squares: np.ndarray,
    votes: np.ndarray,
    pool: np.ndarray,
) -> None:
    """A query teaches nothing if its target is certain, or in no list."""
    for query in range(len(targets)):
        pooled = pool[: _vote(certain[query], lists[query], weights, votes, pool)]
        is_pooled = votes[targets[query]] > 0
        for item in certain[query]:
            if item != NO_ITEM:
                votes[item] = 0
        if is_pooled:
            _to_errors(votes, pooled, targets[query])
            for source in range(len(weights)):
                slope = 0.0
                for place, item in enumerate(lists[query, source]):
                    slope += votes[item] * _VOTE_BY_PLACE[place] * (item != NO_ITEM)
                squares[source] += slope * slope
                weight = weights[source] - _LEARNING_RATE * slope / np.sqrt(squares[source])
                weights[source] = min(max(weight, -_GREATEST_WEIGHT), _GREATEST_WEIGHT)
        for item in pooled:
            votes[item] = 0


@hot_kernel
def _to_errors(votes: np.ndarray, pooled: np.ndarray, target: int) -> None:
    """Turns each pooled item's votes into the loss's slope for them: its probability, less 1 for the target."""
    total = 0.0
    for item in pooled:
        votes[item] = np.exp(votes[item] - _IN_POOL)
        total += votes[item]
    for item in pooled:
        votes[item] /= total
    votes[target] -= 1
