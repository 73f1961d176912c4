"""The incremental inverted index from an item to the sessions that hold it."""

import math

import numpy as np

from nextclick.recommenders.counting.popularity import ClickCounts
from nextclick.recommenders.interface import DAY, RECENT_CLICKS, Sessions, Update
from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.kernels.instructions import BLOCK
from nextclick.recommenders.knn.layout import NO_SLOT, POSITION_BITS, SLOT, entries_of, item_of, place_in, slot_of
from nextclick.recommenders.ragged import Ragged, grown


class SessionIndex:
    """The sessions that can be neighbours. A slot is retired when its session moves to a newer one or is forgotten."""

    def __init__(self, size_exponent: float, decay_days: float) -> None:
        """A session's prior is (its distinct items)^size_exponent * exp(the time of its last click / decay_days)."""
        self.postings = Ragged(np.uint32)  # item -> slots, ascending
        self.slots = np.zeros(1, SLOT)
        self.entries = np.zeros(0, np.uint32)  # always with a BLOCK to spare, for `copy_block`
        self.counts = ClickCounts()
        self.n_slots = 0
        self.n_sessions = 0
        self.n_items = 0
        self._last_seqs = np.zeros(0, np.int64)
        self._retired = np.zeros(0, np.bool_)
        self._in_session = np.zeros(0, np.bool_)  # scratch, by item
        self._size_priors = np.arange(1.0, RECENT_CLICKS + 1) ** size_exponent
        self._doublings_per_ms = 1 / (decay_days * DAY * math.log(2))

    @property
    def last_seqs(self) -> np.ndarray:
        return self._last_seqs[: self.n_slots]

    @property
    def nbytes(self) -> int:
        by_slot = self.slots.nbytes + self._last_seqs.nbytes + self._retired.nbytes
        by_item = self.postings.spans.nbytes + self.counts.clicks.nbytes + self._in_session.nbytes
        return by_slot + by_item + self.postings.values.nbytes + self.entries.nbytes

    def learn(self, update: Update) -> None:
        self.n_items = update.n_items
        self.counts.learn(update)
        self._retire(update.sessions)
        self._append(update.sessions)
        if update.forgotten.size:
            self._retire(update.forgotten)
        if self.n_slots > self.n_sessions * 1.25 + 64:
            self._drop_retired_slots()

    def _retire(self, sessions: Sessions) -> None:
        postings = self.postings
        self.n_sessions -= _retire(
            *sessions, self.last_seqs, self.slots, self.entries, postings.values, postings.spans, self._retired
        )

    def _append(self, sessions: Sessions) -> None:
        first, end = self.n_slots, self.n_slots + sessions.size
        used = self.slots["start"].item(first)
        self.slots = grown(self.slots, end + 1)
        self._last_seqs = grown(self._last_seqs, end)
        self._retired = grown(self._retired, end)
        self._in_session = grown(self._in_session, self.n_items)
        self.entries = grown(self.entries, used + _count_recent_clicks(sessions.starts, sessions.ends) + BLOCK)

        slots = self.slots[first : end + 1]
        now_used = _write_entries(*sessions, slots, self.entries, self._in_session)
        _write_priors(
            sessions.clicks, sessions.ends, slots, self._last_seqs[first:], self._size_priors, self._doublings_per_ms
        )
        self.postings.reserve(self.entries[used:now_used] >> POSITION_BITS, self.n_items)
        _add_postings(first, end, self.slots, self.entries, self.postings.values, self.postings.spans)
        self.n_slots = end
        self.n_sessions += sessions.size

    def _drop_retired_slots(self) -> None:
        """Closes the gaps that retired slots leave, and renumbers the others in the same order."""
        live = ~self._retired[: self.n_slots]
        starts = self.slots["start"][: self.n_slots + 1]
        sizes = np.diff(starts)
        self.entries = np.pad(self.entries[: starts[-1]][np.repeat(live, sizes)], (0, BLOCK))
        self.slots = self.slots[: self.n_slots + 1][np.append(live, True)]
        self.slots["start"] = np.append(0, np.cumsum(sizes[live]))
        self._last_seqs = self.last_seqs[live]
        self._retired = np.zeros(self.n_sessions, np.bool_)
        new_slots: np.ndarray = (np.cumsum(live) - live).astype(np.uint32)
        # The unused room between posting lists is renumbered too. It may hold any number, hence the clipping.
        self.postings.values = new_slots.take(self.postings.values, mode="clip")
        self.n_slots = self.n_sessions


@hot_kernel
def _remove_posting(postings: np.ndarray, span: np.void, slot: int) -> None:
    """Removes a slot from a posting list, shifting whichever side of it is shorter."""
    slots = postings[span["start"] : span["start"] + span["length"]]
    place = place_in(slots, slot)
    if place < len(slots) // 2:
        for i in range(place, 0, -1):
            slots[i] = slots[i - 1]
        span["start"] += 1
        span["capacity"] -= 1
    else:
        later = slots[place:]
        for i in range(len(later) - 1):
            later[i] = later[i + 1]
    span["length"] -= 1


@hot_kernel
def _retire(
    clicks: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    last_seqs: np.ndarray,
    slots: np.ndarray,
    entries: np.ndarray,
    postings: np.ndarray,
    spans: np.ndarray,
    retired: np.ndarray,
) -> int:
    """Takes out those of the sessions that are in the index, and counts them."""
    count = 0
    for session in range(len(starts)):
        slot = slot_of(clicks[starts[session] : ends[session]], last_seqs)
        if slot != NO_SLOT:
            for entry in entries_of(slots, entries, slot):
                _remove_posting(postings, spans[item_of(entry)], slot)
            retired[slot] = True
            count += 1
    return count


@hot_kernel
def _count_recent_clicks(starts: np.ndarray, ends: np.ndarray) -> int:
    total = 0
    for session in range(len(starts)):
        total += min(ends[session] - starts[session], RECENT_CLICKS)
    return total


@hot_kernel
def _write_entries(
    clicks: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    slots: np.ndarray,
    entries: np.ndarray,
    in_session: np.ndarray,
) -> int:
    """Writes each session's distinct items, newest first, and returns the end of the entries."""
    used = np.int64(slots[0]["start"])
    for session in range(len(starts)):
        recent = clicks[max(starts[session], ends[session] - RECENT_CLICKS) : ends[session]]
        for position in range(len(recent), 0, -1):
            item = recent[position - 1]["item"]
            entries[used] = item << POSITION_BITS | position
            used += not in_session[item]
            in_session[item] = True
        for click in recent:
            in_session[click["item"]] = False
        slots[session + 1]["start"] = used
    return used  # type: ignore[return-value]


@hot_kernel
def _write_priors(
    clicks: np.ndarray,
    ends: np.ndarray,
    slots: np.ndarray,
    last_seqs: np.ndarray,
    size_priors: np.ndarray,
    doublings_per_ms: float,
) -> None:
    """Sets each new slot's factor for size and age, and the `seq` of its last click."""
    for session in range(len(ends)):
        last_click = clicks[ends[session] - 1]
        slot = slots[session]
        last_seqs[session] = last_click["seq"]
        doublings = last_click["time"] * doublings_per_ms
        slot["doublings"] = math.floor(doublings)
        size = np.int64(slots[session + 1]["start"]) - slot["start"]
        slot["prior"] = size_priors[size - 1] * 2 ** (doublings - slot["doublings"])


@hot_kernel
def _add_postings(
    first: int, end: int, slots: np.ndarray, entries: np.ndarray, postings: np.ndarray, spans: np.ndarray
) -> None:
    """Appends each slot from `first` to before `end` to the posting lists of its items."""
    for slot in range(first, end):
        for entry in entries_of(slots, entries, slot):
            span = spans[item_of(entry)]
            postings[span["start"] + span["length"]] = slot
            span["length"] += 1
