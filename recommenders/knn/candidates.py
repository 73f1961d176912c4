"""The first step of a kNN query: the most recent sessions that share an item with it, and how much they share.

Most candidates share just one item, and so have the same overlap as all others in that item's posting list. They get a
mark at most. Only those that share several items get an overlap of their own. L, p and s are defined in `SessionKnn`.
"""

from typing import NamedTuple

import numpy as np

from nextclick.recommenders.interface import RECENT_CLICKS
from nextclick.recommenders.kernels.compiler import hot_kernel, loop_kernel
from nextclick.recommenders.kernels.instructions import prefetch
from nextclick.recommenders.knn.layout import NO_SLOT, Weighting

_LIST = np.dtype([("start", np.int64), ("unread", np.int64), ("end", np.int64), ("item", np.int64)])

# A candidate's mark is i if only list i has it, so list 0 needs no marking.
OWN = RECENT_CLICKS  # the current session itself
SEVERAL = OWN + 1  # the mark of the first candidate that shares several items

_LOOK_AHEAD = 32  # how many postings ahead to prefetch
_EXTRA_READS = 8  # from each list in each round, so that the last few candidates do not take a round each


class Sample(NamedTuple):
    """One thread's buffers. Those indexed by slot or item are all zero between queries."""

    lists: np.ndarray  # the postings of each query item, of which `[start:unread]` are not in the sample
    in_query: np.ndarray  # by item
    marks: np.ndarray  # by slot
    overlaps: np.ndarray  # by mark
    steps_back: np.ndarray  # by mark: s
    marked: np.ndarray  # by mark, from SEVERAL on: its slot
    picked: np.ndarray  # slots that one loop hands to the next
    similarities: np.ndarray  # of those slots
    keys: np.ndarray  # of the nearest candidates so far

    @classmethod
    def of(cls, weighting: Weighting, n_slots: int, n_items: int) -> "Sample":
        """With room for a round that reads too far, and for the writes that branch-free loops make past their end."""
        room = SEVERAL + weighting.sample_size + (_EXTRA_READS + 1) * RECENT_CLICKS
        return cls(
            lists=np.zeros(RECENT_CLICKS, _LIST),
            in_query=np.zeros(n_items, np.uint8),
            marks=np.zeros(n_slots, np.uint16 if room < 1 << 16 else np.uint32),
            overlaps=np.zeros(room),
            steps_back=np.zeros(room, np.uint8),
            marked=np.zeros(room, np.uint32),
            picked=np.zeros(room, np.uint32),
            similarities=np.zeros(room),
            keys=np.zeros(room, np.int64),
        )


@hot_kernel
def open_lists(spans: np.ndarray, by_position: np.ndarray, recent: np.ndarray, sample: Sample) -> tuple[int, int]:
    """Opens the posting list of each distinct item of the query, newest item first.

    Returns the number of lists, and the number of distinct items, which includes those that no session holds.
    """
    length = len(recent)
    n_lists = 0
    n_unheld = 0
    for position in range(length, 0, -1):
        item = recent[position - 1]["item"]
        if item >= len(spans) or not spans[item]["length"]:
            is_last = True
            for later in recent[position:]:
                is_last &= later["item"] != item
            n_unheld += is_last
        elif not sample.in_query[item]:
            sample.in_query[item] = True
            opened = sample.lists[n_lists]
            opened["item"] = item
            opened["start"] = spans[item]["start"]
            opened["end"] = opened["unread"] = spans[item]["start"] + spans[item]["length"]
            sample.overlaps[n_lists] = by_position[length, position]
            sample.steps_back[n_lists] = length - position + 1
            n_lists += 1
    return n_lists, n_lists + n_unheld


@hot_kernel
def next_cutoff(postings: np.ndarray, lists: np.ndarray, room: int) -> int:
    """A slot down to which the lists hold little more than `room` postings, or -1 if nothing is left to read.

    The lists that have given the most so far are likely to go on so, and get the largest shares of the room.
    """
    unread = 0
    read = 0
    n_open = 0
    for opened in lists:
        is_open = opened["unread"] > opened["start"]
        unread += opened["unread"] - opened["start"]
        read += is_open * (opened["end"] - opened["unread"])
        n_open += is_open
    if unread <= room:
        return 0 if unread else -1
    head_start = 1 + read / (2 * n_open)
    scale = room / (read + n_open * head_start)
    cutoff = 0
    for opened in lists:
        share = np.int64((opened["end"] - opened["unread"] + head_start) * scale) + _EXTRA_READS
        if opened["unread"] - opened["start"] > share:
            cutoff = max(cutoff, postings[opened["unread"] - share])
    return cutoff


@loop_kernel
def set_marks(slots: np.ndarray, mark: int, marks: np.ndarray) -> None:
    for i in range(len(slots)):
        marks[slots[i]] = mark


@hot_kernel
def read_back(
    postings: np.ndarray, cutoff: int, mark: int, marks: np.ndarray, repeats: np.ndarray, slots: np.ndarray
) -> tuple[int, int]:
    """Reads back to the cutoff. Marks the slots that have no mark, and puts the others in `repeats`.

    Returns how many it read, and how many of those were repeats. If given `slots`, it starts to load their rows.
    """
    unread = len(postings)
    n_repeats = np.uint64(0)
    while unread and postings[np.uint64(unread - 1)] >= cutoff:
        unread -= 1
        slot = postings[np.uint64(unread)]
        prefetch(marks, postings[np.uint64(max(unread - _LOOK_AHEAD, 0))])
        if len(slots):
            prefetch(slots, slot * slots.shape[1])
        known = marks[slot]
        repeats[n_repeats] = slot
        n_repeats += np.uint64(known != 0)
        if mark:
            marks[slot] = known if known else mark
    return len(postings) - unread, np.int64(n_repeats)  # type: ignore[return-value]


@hot_kernel
def add_overlap(repeats: np.ndarray, list_number: int, sample: Sample, n_marks: int) -> int:
    """Adds a newer shared item to these candidates, and returns the number of marks now in use."""
    overlap = sample.overlaps[list_number]
    steps_back = sample.steps_back[list_number]
    for i in range(len(repeats)):
        slot = repeats[i]
        known = sample.marks[slot]
        is_second = known < OWN
        mark = np.uint32(n_marks if is_second else known)
        n_marks += is_second
        sample.marks[slot] = mark
        sample.marked[mark] = slot
        sample.overlaps[mark] = sample.overlaps[known] + overlap
        sample.steps_back[mark] = steps_back
    return n_marks


@hot_kernel
def drop_oldest(postings: np.ndarray, lists: np.ndarray, sample: Sample) -> bool:
    """Takes the oldest slot that was read out of the sample. Returns whether it was a candidate."""
    oldest = len(sample.marks)
    for opened in lists:
        if opened["unread"] < opened["end"]:
            oldest = min(oldest, postings[opened["unread"]])
    for opened in lists:
        if opened["unread"] < opened["end"]:
            opened["unread"] += postings[opened["unread"]] == oldest
    mark = sample.marks[oldest]
    sample.marks[oldest] = 0
    if mark >= SEVERAL:
        sample.overlaps[mark] = 0
    return mark != OWN


@loop_kernel
def recent_candidates(
    postings: np.ndarray, slots: np.ndarray, n_lists: int, own: int, size: int, sample: Sample
) -> int:
    """Reads the lists as far as their `size` most recent sessions, and returns the number of marks in use.

    Rather than merge the lists, it reads them all down to a cutoff, and repeats until the sample is full. The rows of
    `slots`, unless it is empty, are loaded on the way for the next step.
    """
    lists = sample.lists[:n_lists]
    if own != NO_SLOT:
        sample.marks[own] = OWN
        sample.overlaps[OWN] = -np.inf
    n_marks = SEVERAL
    n = 0
    while n < size:
        cutoff = next_cutoff(postings, lists, size - n)
        if cutoff < 0:
            break
        for i in range(n_lists - 1, -1, -1):  # the newest item goes last, so that its s is the one that stays
            unread = postings[lists[i]["start"] : lists[i]["unread"]]
            wanted_slots = slots if sample.overlaps[i] > 0 else slots[:0]
            n_read, n_repeats = read_back(unread, cutoff, i, sample.marks, sample.picked, wanted_slots)
            n_marks = add_overlap(sample.picked[:n_repeats], i, sample, n_marks)
            lists[i]["unread"] -= n_read
            n += n_read - n_repeats
    while n > size:  # the last round may have found a few too many
        n -= drop_oldest(postings, lists, sample)
    return n_marks


@hot_kernel
def clear(postings: np.ndarray, n_lists: int, own: int, sample: Sample) -> None:
    """Leaves the buffers ready for the next query."""
    for opened in sample.lists[:n_lists]:
        sample.in_query[opened["item"]] = False
    for opened in sample.lists[1:n_lists]:
        set_marks(postings[opened["unread"] : opened["end"]], 0, sample.marks)
    if own != NO_SLOT:
        sample.marks[own] = 0
