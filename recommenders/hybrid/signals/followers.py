"""What was clicked next of late: after the query's last item, and after anything. It moves faster than the counts."""

import numpy as np

from nextclick.recommenders.hybrid.signals.shares import WHOLE
from nextclick.recommenders.interface import NO_ITEM, NO_SEQ, Update
from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.kernels.updates import first_new_place
from nextclick.recommenders.ragged import grown

SIGNALS = (
    "its share of the latest clicks after the last item",
    "its share of more of those",
)

_RING = 1 << 16  # clicks
_FOLLOWERS = 96
_WEIGHTS = np.exp(-np.arange(_FOLLOWERS) / np.array([[12], [64]])).astype(np.float32)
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

    def describe(self, candidates: np.ndarray, by_item: np.ndarray, signals: np.ndarray) -> None:
        """Writes into zeroed `signals[SIGNALS, query, candidate]`. A query's first candidate is its last item."""
        _describe(candidates, self._ring, self._end, self._newest, by_item, signals)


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
    candidates: np.ndarray, ring: np.ndarray, end: int, newest: np.ndarray, by_item: np.ndarray, signals: np.ndarray
) -> None:
    for query in range(len(candidates)):
        last = candidates[query, 0]
        if last >= len(newest):
            continue
        for column in range(candidates.shape[1]):
            by_item[candidates[query, column]] = column + 1
        seq = newest[last] - 1
        n = 0
        while n < _FOLLOWERS and seq >= max(0, end - _RING):
            step = ring[seq % _RING]
            if step["item"] != NO_ITEM:
                if by_item[step["item"]]:
                    for signal in range(len(_WEIGHTS)):
                        signals[signal, query, int(by_item[step["item"]]) - 1] += _WEIGHTS[signal, n]
                n += 1
            seq = step["earlier"]
        for signal in range(len(_WEIGHTS)):
            scale = np.float32(WHOLE / 16 / (1 + _WEIGHTS[signal, :n].sum()))
            for column in range(candidates.shape[1]):
                signals[signal, query, column] *= scale
        for column in range(candidates.shape[1]):
            by_item[candidates[query, column]] = 0
