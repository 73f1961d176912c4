"""The incremental inverted index from an item to the sessions that hold it."""

import math
from collections.abc import Iterable

import numpy as np

from nextclick.recommenders.interface import DAY, RECENT_CLICKS, Sessions, Update
from nextclick.recommenders.kernels.compiler import hot_kernel, with_fixed_types
from nextclick.recommenders.kernels.instructions import BLOCK
from nextclick.recommenders.kernels.updates import first_new_place
from nextclick.recommenders.knn.layout import (
    ITEM,
    NO_SLOT,
    POSITION_BITS,
    PRIOR,
    IndexArrays,
    arrays_of,
    item_of,
    place_in,
    slot_of,
)
from nextclick.recommenders.ragged import Ragged, grown


class SessionIndex:
    """The sessions that can be neighbours. A slot is retired when its session moves to a newer one or is forgotten."""

    def __init__(self, by_size: np.ndarray, decay_days: float) -> None:
        """A session's prior is by_size[its distinct items] * exp(the time of its last click / decay_days)."""
        self._postings = Ragged(np.uint32)  # item -> slots, ascending
        self._slots = np.zeros((1, PRIOR.itemsize // 4 if decay_days < math.inf else 1), np.uint32)
        self._priors = self._view_priors()
        self._entries = np.zeros(BLOCK, np.uint32)  # always with a BLOCK to spare, for `copy_block`
        self._last_seqs = np.zeros(0, np.int64)
        self._retired = np.zeros(0, np.bool_)
        self._items = np.zeros(0, ITEM)
        self._in_session = np.zeros(0, np.bool_)  # scratch, by item
        self._n_slots = 0
        self._n_sessions = 0
        self._n_entries = 0
        self._by_size = by_size
        self._doublings_per_ms = 1 / (decay_days * DAY * math.log(2))
        self._write_slots = with_fixed_types(_write_slots)
        self._write_postings = with_fixed_types(_write_postings)
        self.arrays = self._arrays()

    @property
    def nbytes(self) -> int:
        by_slot = self._slots.nbytes + self._last_seqs.nbytes + self._retired.nbytes
        by_item = self._postings.spans.nbytes + self._items.nbytes + self._in_session.nbytes
        return by_slot + by_item + self._postings.values.nbytes + self._entries.nbytes

    def fit(self, parts: Iterable[Update]) -> None:
        """The posting lists are made last, when their lengths are known, so that none has to move."""
        lengths = np.zeros(0, np.int32)
        for part in parts:
            new_items = self._take_in(part.sessions, part.first_new, 1, part.n_items)
            self.arrays = self._arrays()
            lengths = grown(lengths, part.n_items)
            lengths += np.bincount(new_items, minlength=len(lengths))
        self._postings.reserve(np.arange(len(lengths), dtype=np.uint32), len(lengths), lengths)
        self._post_from(0)

    def learn(self, update: Update) -> None:
        for sessions, first_new, sign in update.changes():
            first = self._n_slots
            self._postings.reserve(self._take_in(sessions, first_new, sign, update.n_items), update.n_items)
            self._post_from(first)

    def _take_in(self, sessions: Sessions, first_new: int, sign: int, n_items: int) -> np.ndarray:
        """Retires the sessions' slots, and gives them new ones unless `sign` is -1. Returns the new entries' items."""
        n_added = len(sessions.starts) if sign > 0 else 0
        first_entry = self._n_entries
        self._make_room(self._n_slots + n_added, min(n_added * RECENT_CLICKS, len(sessions.clicks)), n_items)
        n_retired, self._n_entries = self._write_slots(
            self.arrays,
            self._last_seqs[self._n_slots :],
            self._retired,
            *arrays_of(sessions),
            first_new,
            sign,
            self._in_session,
            self._by_size,
            self._doublings_per_ms,
        )
        self._n_slots += n_added
        self._n_sessions += n_added - n_retired
        return self._entries[first_entry : self._n_entries] >> POSITION_BITS

    def _make_room(self, n_slots: int, n_new_entries: int, n_items: int) -> None:
        n_entries = self._n_entries + n_new_entries + BLOCK
        if n_slots < len(self._last_seqs) and n_entries <= len(self._entries) and n_items <= len(self._items):
            return
        del self.arrays  # or it would keep every old array alive until the last has grown
        self._slots = grown(self._slots, n_slots + 1)
        self._priors = self._view_priors()
        self._last_seqs = grown(self._last_seqs, n_slots + 1)
        self._retired = grown(self._retired, n_slots + 1)
        self._entries = grown(self._entries, n_entries)
        self._items = grown(self._items, n_items)
        self._in_session = grown(self._in_session, n_items)
        self.arrays = self._arrays()

    def _post_from(self, first: int) -> None:
        """Adds the slots from `first` on to the posting lists, and squeezes out the retired ones if they are many."""
        squeezes = self._n_slots > self._n_sessions * 1.25 + 64
        self._n_slots, self._n_entries = self._write_postings(self._arrays(), self._retired, first, squeezes)
        self.arrays = self._arrays()

    def _view_priors(self) -> np.ndarray:
        return self._slots.view(PRIOR).ravel() if self._slots.shape[1] > 1 else np.zeros(0, PRIOR)

    def _arrays(self) -> IndexArrays:
        postings = self._postings
        last_seqs = self._last_seqs[: self._n_slots]
        return IndexArrays(
            postings.values,
            postings.spans,
            self._slots,
            self._entries,
            self._priors,
            last_seqs,
            self._items,
            self._n_sessions,
        )


@hot_kernel
def _write_slots(
    index: IndexArrays,
    new_last_seqs: np.ndarray,
    retired: np.ndarray,
    clicks: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    first_new: int,
    sign: int,
    in_session: np.ndarray,
    by_size: np.ndarray,
    doublings_per_ms: float,
) -> tuple[int, int]:
    """Counts the new clicks too. Returns the number of slots retired, and the end of the entries."""
    slot = len(index.last_seqs)
    n_retired = 0
    for i in range(len(starts)):
        session = clicks[starts[i] : ends[i]]
        n_known = first_new_place(session, 0, len(session), first_new)
        _count(session[n_known:], sign, index.items)
        old_slot = slot_of(session, index.last_seqs) if n_known or sign < 0 else NO_SLOT
        if old_slot != NO_SLOT:
            _unpost(index, old_slot)
            retired[old_slot] = True
            n_retired += 1
        if sign > 0:
            start = index.slots[slot, 0]
            size = _write_entries(session[-RECENT_CLICKS:], index.entries[start:], in_session)
            index.slots[slot + 1, 0] = start + size
            if len(index.priors):
                doublings = session[-1]["time"] * doublings_per_ms
                index.priors[slot]["doublings"] = math.floor(doublings)
                index.priors[slot]["factor"] = by_size[size] * 2 ** (doublings - math.floor(doublings))
            new_last_seqs[i] = session[-1]["seq"]
            slot += 1
    return n_retired, index.slots[slot, 0]


@hot_kernel
def _count(clicks: np.ndarray, sign: int, items: np.ndarray) -> None:
    for click in clicks:
        item = items[click["item"]]
        item["clicks"] += sign
        item["log_clicks"] = math.log(item["clicks"])


@hot_kernel
def _unpost(index: IndexArrays, slot: int) -> None:
    """Takes a slot out of each of its posting lists, by shifting whichever side of it is shorter."""
    for entry in index.entries[index.slots[slot, 0] : index.slots[slot + 1, 0]]:
        span = index.spans[item_of(entry)]
        postings = index.postings[span["start"] : span["start"] + span["length"]]
        place = place_in(postings, slot)
        if place < len(postings) // 2:
            for i in range(place, 0, -1):
                postings[i] = postings[i - 1]
            span["start"] += 1
            span["capacity"] -= 1
        else:
            later = postings[place:]
            for i in range(len(later) - 1):
                later[i] = later[i + 1]
        span["length"] -= 1


@hot_kernel
def _write_entries(recent: np.ndarray, entries: np.ndarray, in_session: np.ndarray) -> int:
    """Writes a session's distinct items, newest first, and counts them."""
    size = 0
    for position in range(len(recent), 0, -1):
        item = recent[position - 1]["item"]
        entries[size] = item << POSITION_BITS | position
        size += not in_session[item]
        in_session[item] = True
    for click in recent:
        in_session[click["item"]] = False
    return size


@hot_kernel
def _write_postings(index: IndexArrays, retired: np.ndarray, first: int, squeezes: bool) -> tuple[int, int]:
    """Returns the ends of the slots and of the entries."""
    end = len(index.last_seqs)
    if squeezes:  # every slot gets a new number, so the lists are written afresh, in the room that they have
        first = 0
        end = _squeeze(index, retired)
        for span in index.spans:
            span["length"] = 0
    for slot in range(first, end):
        for entry in index.entries[index.slots[slot, 0] : index.slots[slot + 1, 0]]:
            span = index.spans[item_of(entry)]
            index.postings[span["start"] + span["length"]] = slot
            span["length"] += 1
    return end, index.slots[end, 0]


@hot_kernel
def _squeeze(index: IndexArrays, retired: np.ndarray) -> int:
    """Closes the gaps that retired slots leave, and counts the others."""
    kept = 0
    used = 0
    for slot in range(len(index.last_seqs)):
        if not retired[slot]:
            entries = index.entries[index.slots[slot, 0] : index.slots[slot + 1, 0]]
            for column in range(index.slots.shape[1]):
                index.slots[kept, column] = index.slots[slot, column]
            index.slots[kept, 0] = used
            for entry in entries:
                index.entries[used] = entry
                used += 1
            index.last_seqs[kept] = index.last_seqs[slot]
            kept += 1
        retired[slot] = False
    index.slots[kept, 0] = used
    return kept
