"""What was clicked next of late: after the query's last item, and after its visitor's items before that.

It moves faster than the counts.
"""

import numpy as np

from nextclick.recommenders.hybrid.signals.shares import WHOLE
from nextclick.recommenders.interface import NO_ITEM, NO_SEQ, Update
from nextclick.recommenders.kernels.compiler import hot_kernel, kernel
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
        sources = np.hstack([candidates[:, :1], trails["item"][:, 1 : 1 + len(_TRAIL_WEIGHTS)]])
        _describe(sources, candidates, self._ring, self._end, self._newest, by_item, signals)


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


@kernel
def _describe(
    sources: np.ndarray,
    candidates: np.ndarray,
    ring: np.ndarray,
    end: int,
    newest: np.ndarray,
    columns: np.ndarray,
    signals: np.ndarray,
) -> None:
    """A query's `sources` are its last item, then its trail's. `columns`, by item, is all zeros before and after."""
    seqs = np.empty(sources.shape[1], np.int64)
    counts = np.empty(sources.shape[1], np.int64)
    followers = np.empty((sources.shape[1], _FOLLOWERS), np.int32)
    for query in range(len(candidates)):
        for chain, source in enumerate(sources[query]):
            seqs[chain] = newest[source] - 1 if 0 <= source < len(newest) else NO_SEQ
        _write_followers(seqs, ring, max(0, end - _RING), followers, counts)
        for column in range(candidates.shape[1]):
            columns[candidates[query, column]] = column + 1
        for signal in range(len(_WEIGHTS)):
            _add_shares(followers[0, : counts[0]], _WEIGHTS[signal], 1.0, columns, signals[signal, query])
        for chain in range(1, len(counts)):
            part = float(_TRAIL_WEIGHTS[chain - 1])
            _add_shares(followers[chain, : counts[chain]], _WEIGHTS[-1], part, columns, signals[-1, query])
        for column in range(candidates.shape[1]):
            columns[candidates[query, column]] = 0


@hot_kernel
def _write_followers(
    seqs: np.ndarray, ring: np.ndarray, oldest: int, followers: np.ndarray, counts: np.ndarray
) -> None:
    """Writes the items of the chains that start at `seqs`. They advance together, so that none waits for memory."""
    counts[:] = 0
    has_moved = True
    while has_moved:
        has_moved = False
        for chain in range(len(seqs)):
            if seqs[chain] >= oldest and counts[chain] < (_TRAIL_FOLLOWERS if chain else _FOLLOWERS):
                step = ring[seqs[chain] % _RING]
                followers[chain, counts[chain]] = step["item"]
                counts[chain] += step["item"] != NO_ITEM
                seqs[chain] = step["earlier"]
                has_moved = True


@hot_kernel
def _add_shares(
    followers: np.ndarray, weights: np.ndarray, part: float, columns: np.ndarray, shares: np.ndarray
) -> None:
    """Adds `part` of each candidate's share of the followers' weights."""
    scale = np.float32(part * WHOLE / 16 / (1 + weights[: len(followers)].sum()))
    for place, item in enumerate(followers):
        if columns[item]:
            shares[int(columns[item]) - 1] += scale * weights[place]
