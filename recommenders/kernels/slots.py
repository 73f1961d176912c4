"""How the kNN index stores a session, shared by the kernels that write it and those that search it.

A session takes a new slot whenever it gets clicks, so slots are in order of recency and posting lists are sorted.
"""

import numpy as np

from nextclick.recommenders.kernels.compiler import hot_kernel, view_kernel

SLOT = np.dtype([("prior", np.float64), ("start", np.uint32), ("doublings", np.int32)])
"""A slot's entries run from its `start` to the next slot's. Its own factor in a similarity is
`prior * 2**doublings`: kept apart, because a time decay over years would overflow a float."""

POSITION_BITS = 8
"""An entry is a distinct item of a session, above its last position in the session."""

NO_SLOT = -1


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
    """Where a value is, or would go. Gallops from the end, where recent sessions are."""
    low, high, stride = 0, len(ascending), 16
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
    """The slot that holds this session as it was last learned. `last_seqs` has each slot's last click."""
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
