"""The arrays of the kNN index and of a search, and the kernels that read a session from them.

A slot is a session's number in the index. A session takes a new slot whenever it gets clicks, so slots are in order
of recency, and each item's posting list (the slots that hold it) is sorted.
"""

from typing import NamedTuple

import numpy as np

from nextclick.recommenders.interface import RECENT_CLICKS
from nextclick.recommenders.kernels.compiler import hot_kernel, view_kernel
from nextclick.recommenders.kernels.instructions import BLOCK

SLOT = np.dtype([("prior", np.float64), ("start", np.uint32), ("doublings", np.int32)])
"""A slot's entries run from its `start` to the next slot's.

Every similarity to its session is multiplied by `prior * 2**doublings`, for the session's size and age. The exponent
is stored on its own, because a time decay over years would overflow a float.
"""

POSITION_BITS = 8
"""An entry stands for a distinct item of a session. These low bits hold its last position, and the rest the item."""

NO_SLOT = -1


class IndexArrays(NamedTuple):
    """A `SessionIndex` in the form that a kernel can take."""

    postings: np.ndarray  # uint32: the posting lists of all items
    spans: np.ndarray  # SPAN[items]: where each item's list lies
    slots: np.ndarray  # SLOT[slots + 1]
    entries: np.ndarray  # uint32: the entries of all slots
    last_seqs: np.ndarray  # int64[slots]: the `seq` of each session's last click
    item_clicks: np.ndarray  # int64[items]
    n_sessions: int


class Weighting(NamedTuple):
    """Everything in which the kNN models differ. L, p, s, q and q* are defined in `SessionKnn`."""

    k: int
    sample_size: int
    by_position: np.ndarray  # [L, p]: a shared item's part in the overlap
    by_steps_back: np.ndarray  # [s]: a factor for the whole neighbour
    by_distance: np.ndarray  # [abs(q - q*)]: a factor for one of its items; empty for none
    idf: float
    uses_prior: bool  # similarity = overlap * the slot's prior
    jaccard: bool  # similarity = overlap / the size of the union


_LIST = np.dtype([("start", np.int64), ("end", np.int64), ("weight", np.float64), ("steps_back", np.int64)])
_CANDIDATE = np.dtype([("similarity", np.float64), ("slot", np.uint32), ("steps_back", np.uint32)])
_NEIGHBOUR = np.dtype([("weight", np.float64), ("start", np.uint32), ("end", np.uint32)])


class Scratch(NamedTuple):
    """One thread's buffers. Those indexed by slot or item are all zero between queries."""

    lists: np.ndarray  # the unread part of each query item's postings
    candidates: np.ndarray
    candidate_of: np.ndarray  # by slot
    keys: np.ndarray  # of candidates, then of items
    neighbours: np.ndarray
    anchors: np.ndarray  # [neighbour, 1] is its q*; [neighbour, 0] takes the writes for unshared items
    entries: np.ndarray  # those of all the neighbours
    owners: np.ndarray  # each entry's neighbour
    in_query: np.ndarray  # by item
    scores: np.ndarray  # by item
    scored: np.ndarray  # the items that have a score

    @classmethod
    def of(cls, weighting: Weighting, n_slots: int, n_items: int) -> "Scratch":
        """Allocates the buffers, with room for the writes that branch-free loops make one place past their end."""
        n_candidates = weighting.sample_size + 3
        n_entries = weighting.k * RECENT_CLICKS + BLOCK
        return cls(
            lists=np.zeros(RECENT_CLICKS, _LIST),
            candidates=np.zeros(n_candidates, _CANDIDATE),
            candidate_of=np.zeros(n_slots, np.uint16 if n_candidates < 1 << 16 else np.uint32),
            keys=np.zeros(max(n_candidates, n_items), np.int64),
            neighbours=np.zeros(weighting.k, _NEIGHBOUR),
            anchors=np.zeros((weighting.k, 2), np.int32),
            entries=np.zeros(n_entries, np.uint32),
            owners=np.zeros(n_entries, np.uint16),
            in_query=np.zeros(n_items, np.bool_),
            scores=np.zeros(n_items),
            scored=np.zeros(n_items + 1, np.uint32),
        )


@view_kernel
def entries_of(slots: np.ndarray, entries: np.ndarray, slot: int) -> np.ndarray:
    return entries[slots[slot]["start"] : slots[slot + 1]["start"]]


@hot_kernel
def item_of(entry: int) -> int:
    return entry >> POSITION_BITS


@hot_kernel
def position_of(entry: int) -> int:
    return entry & ((1 << POSITION_BITS) - 1)


@hot_kernel
def place_in(ascending: np.ndarray, value: int) -> int:
    """The index at which a value is, or would be inserted. It starts from the end, where recent sessions are."""
    low = 0
    high = len(ascending)
    stride = 16
    while high > stride and ascending[high - stride] >= value:
        high -= stride
        stride *= 4
    low = max(0, high - stride)
    while low < high:
        middle = (low + high) // 2
        if ascending[middle] < value:
            low = middle + 1
        else:
            high = middle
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
