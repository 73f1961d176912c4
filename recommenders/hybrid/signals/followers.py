"""What was clicked next of late: after the query's last item, and after its visitor's items before that.

It moves faster than the counts.
"""

import numpy as np

from nextclick.recommenders.hybrid.signals.shares import WHOLE
from nextclick.recommenders.interface import NO_ITEM, NO_SEQ, Update
from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.kernels.updates import first_new_place
from nextclick.recommenders.ragged import grown

SIGNALS = (
    "its share of the latest clicks after the last item",
    "its share of more of those",
    "its share of the latest clicks after the trail's other items",
)

_RING = 1 << 16  # clicks
_FOLLOWERS = 96
_WEIGHTS = np.exp(-np.arange(_FOLLOWERS) / np.array([[12], [64]])).astype(np.float32)
_TRAIL_WEIGHTS = (0.8 ** np.arange(8)).astype(np.float32)
_TRAIL_FOLLOWERS = 48
_STEP = np.dtype([("source", np.int32), ("item", np.int32), ("earlier", np.int64)])


class Followers:
    """Chains the latest clicks by the item that each came after, newest first."""

    def __init__(self) -> None:
        self._ring = np.full(_RING, np.array((NO_ITEM, NO_ITEM, NO_SEQ), _STEP))  # by seq
        self._newest = np.zeros(0, np.int64)  # by item: one past the seq of the latest click after it
        self._end = 0  # one past the latest seq

    def learn(self, update: Update) -> None:
        self._newest = grown(self._newest, update.n_items)
        if update.sessions.size:
            end = int(update.sessions.clicks["seq"][update.sessions.ends[-1] - 1]) + 1
            _add(*update.sessions, update.first_new, self._ring, self._end, end, self._newest)
            self._end = end
        if update.forgotten.size:
            seqs = update.forgotten.packed().clicks["seq"]
            self._ring["item"][seqs[seqs >= self._end - _RING] % _RING] = NO_ITEM

    def describe(self, trails: np.ndarray, candidates: np.ndarray, by_item: np.ndarray, signals: np.ndarray) -> None:
        """Writes into zeroed `signals[SIGNALS, query, candidate]`. A query's first candidate is its last item."""
        before = np.ascontiguousarray(trails["item"][:, 1 : 1 + len(_TRAIL_WEIGHTS)])
        _describe(
            before, candidates, self._ring, self._end, self._newest, np.empty(_FOLLOWERS, np.int32), by_item, signals
        )


@hot_kernel
def _add(
    clicks: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    first_new: int,
    ring: np.ndarray,
    end: int,
    new_end: int,
    newest: np.ndarray,
) -> None:
    first = max(end, new_end - _RING)
    for seq in range(first, new_end):
        ring[seq % _RING]["item"] = NO_ITEM
    for session in range(len(starts)):
        new = first_new_place(clicks, starts[session], ends[session], first_new)
        for at in range(max(new, starts[session] + 1), ends[session]):
            if clicks[at]["seq"] >= first:
                step = ring[clicks[at]["seq"] % _RING]
                step["source"] = clicks[at - 1]["item"]
                step["item"] = clicks[at]["item"]
    for seq in range(first, new_end):
        step = ring[seq % _RING]
        if step["item"] != NO_ITEM:
            step["earlier"] = newest[step["source"]] - 1
            newest[step["source"]] = seq + 1


@hot_kernel
def _describe(
    before: np.ndarray,
    candidates: np.ndarray,
    ring: np.ndarray,
    end: int,
    newest: np.ndarray,
    followers: np.ndarray,
    columns: np.ndarray,
    signals: np.ndarray,
) -> None:
    """`followers` is scratch. `columns`, by item, is all zeros before and after."""
    for query in range(len(candidates)):
        for column in range(candidates.shape[1]):
            columns[candidates[query, column]] = column + 1
        n = _write_followers(candidates[query, 0], ring, end, newest, followers)
        for signal in range(len(_WEIGHTS)):
            _add_shares(followers[:n], _WEIGHTS[signal], 1.0, columns, signals[signal, query])
        for place, item in enumerate(before[query]):
            n = _write_followers(item, ring, end, newest, followers[:_TRAIL_FOLLOWERS])
            _add_shares(followers[:n], _WEIGHTS[-1], _TRAIL_WEIGHTS[place], columns, signals[-1, query])
        for column in range(candidates.shape[1]):
            columns[candidates[query, column]] = 0


@hot_kernel
def _write_followers(source: int, ring: np.ndarray, end: int, newest: np.ndarray, followers: np.ndarray) -> int:
    """Writes the items of the latest clicks after `source`, newest first, and returns their number."""
    seq = newest[source] - 1 if 0 <= source < len(newest) else NO_SEQ
    n = 0
    while n < len(followers) and seq >= max(0, end - _RING):
        step = ring[seq % _RING]
        followers[n] = step["item"]
        n += step["item"] != NO_ITEM
        seq = step["earlier"]
    return n


@hot_kernel
def _add_shares(
    followers: np.ndarray, weights: np.ndarray, part: float, columns: np.ndarray, shares: np.ndarray
) -> None:
    """Adds `part` of each candidate's share of the followers' weights."""
    scale = np.float32(part * WHOLE / 16 / (1 + weights[: len(followers)].sum()))
    for place, item in enumerate(followers):
        if columns[item]:
            shares[int(columns[item]) - 1] += scale * weights[place]
