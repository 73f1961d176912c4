"""The arrays of the kNN index, and the kernels that read a session from them.

A slot is a session's number in the index. A session takes a new slot whenever it gets clicks, so slots are in order
of recency, and each item's posting list (the slots that hold it) is sorted.
"""

from typing import NamedTuple

import numpy as np
from numpy import ascontiguousarray

from nextclick.recommenders.interface import CLICK, Sessions
from nextclick.recommenders.kernels.compiler import hot_kernel

PRIOR = np.dtype([("start", np.uint32), ("doublings", np.int32), ("factor", np.float64)])
"""A row of `IndexArrays.slots`, for a model with a time decay. `factor * 2**doublings` is for size and age.

The exponent is stored on its own, because a time decay over years would overflow a float. Beside the start, a prior
costs no second cache miss. The other models' rows hold only the start, and so take a quarter of the cache.
"""

ITEM = np.dtype([("clicks", np.int64), ("log_clicks", np.float64)])

POSITION_BITS = 8
"""An entry stands for a distinct item of a session. These low bits hold its last position, and the rest the item."""

NO_SLOT = -1


class IndexArrays(NamedTuple):
    """A `SessionIndex` in the form that a kernel can take."""

    postings: np.ndarray  # uint32: the posting lists of all items
    spans: np.ndarray  # SPAN[items]: where each item's list lies
    slots: np.ndarray  # uint32[slots + 1, any]: a slot's entries run from the first number in its row to the next row's
    entries: np.ndarray  # uint32: the entries of all slots
    priors: np.ndarray  # PRIOR: the same memory as `slots`, or empty for a model with no time decay
    last_seqs: np.ndarray  # int64[slots]: the `seq` of each session's last click
    items: np.ndarray  # ITEM[items]
    n_sessions: int


class Weighting(NamedTuple):
    """Everything in which the kNN models differ. L, p, s, q and q* are defined in `SessionKnn`."""

    k: int
    sample_size: int
    by_position: np.ndarray  # [L, p]: a shared item's part in the overlap
    by_steps_back: np.ndarray  # [s]: a factor for the whole neighbour
    by_distance: np.ndarray  # [RECENT_CLICKS + q - q*]: a factor for one of its items; empty for none
    by_size: np.ndarray  # [a session's distinct items]: a factor for its similarity, and a part of any PRIOR
    idf: float
    overlap_alone: bool  # similarity = overlap
    jaccard: bool  # similarity = overlap / the size of the union


def arrays_of(sessions: Sessions) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In the one form that the kernels take. Nearly all sessions have it already, and are not copied."""
    clicks, starts, ends = sessions
    return ascontiguousarray(clicks, CLICK), ascontiguousarray(starts, np.int64), ascontiguousarray(ends, np.int64)


@hot_kernel
def size_of(slots: np.ndarray, slot: int) -> int:
    """The number of distinct items in a session."""
    return np.uint32(slots[slot + 1, 0] - slots[slot, 0])  # type: ignore[return-value]


@hot_kernel
def item_of(entry: int) -> int:
    return entry >> POSITION_BITS


@hot_kernel
def position_of(entry: int) -> int:
    return entry & ((1 << POSITION_BITS) - 1)


@hot_kernel
def place_in(ascending: np.ndarray, value: int) -> int:
    """The index at which a value is, or would be inserted. It starts from the end, where recent sessions are."""
    high = len(ascending)
    stride = 16
    while high > stride and ascending[high - stride] >= value:
        high -= stride
        stride *= 4
    low = max(0, high - stride)
    span = high - low
    while span:  # without a branch to mispredict
        half = (span + 1) // 2
        low += half * (ascending[np.uint64(low + half - 1)] < value)
        span -= half
    return low


@hot_kernel
def slot_of(session: np.ndarray, last_seqs: np.ndarray) -> int:
    """The slot that holds this session as it was last learned, or NO_SLOT.

    It finds the session's latest click that the index can know, and looks that up among the slots' last clicks.
    """
    if len(last_seqs) == 0 or session[0]["seq"] < 0 or session[0]["seq"] > last_seqs[-1]:
        return NO_SLOT
    low, high = 0, len(session)
    while high - low > 1:
        middle = (low + high) // 2
        if session[middle]["seq"] <= last_seqs[-1]:
            low = middle
        else:
            high = middle
    slot = place_in(last_seqs, session[low]["seq"])
    return slot if last_seqs[slot] == session[low]["seq"] else NO_SLOT
