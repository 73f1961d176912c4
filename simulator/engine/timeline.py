"""The session store's kernels. They work on a timeline: an entry for each click, at its `seq` less a `base`."""

import numpy as np

from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.ragged import move_full_rows
from nextclick.simulator.protocol.sessions import FOREVER

ENTRY = np.dtype(
    [
        ("time", np.int64),
        ("next_time", np.int64),  # of the session's next click; FOREVER while it has none
        ("row", np.int32),  # where the session's clicks are
        ("length", np.int32),  # the session's, up to this click
        ("n_items", np.int64),  # distinct items in the log, up to this click
    ]
)


@hot_kernel
def join_sessions(
    timeline: np.ndarray,
    base: int,
    first_open: int,
    first_seq: int,
    id_numbers: np.ndarray,
    last_clicks: np.ndarray,
    times: np.ndarray,
    gap: int,
    free_rows: np.ndarray,
    n_free: int,
    rows: np.ndarray,
    clicks: np.ndarray,
    spans: np.ndarray,
    used: int,
) -> tuple[int, int]:
    """Puts each new click's row in `rows`: that of the click before it, or a free one after a long pause.

    It then makes room in those rows. Returns how many rows are still free, and what `move_full_rows` does.
    """
    for i in range(len(times)):
        previous = last_clicks[id_numbers[i]]
        last_clicks[id_numbers[i]] = first_seq + i
        entry = timeline[first_seq + i - base]
        entry["time"] = times[i]
        entry["next_time"] = FOREVER
        if previous >= first_open and times[i] - timeline[previous - base]["time"] <= gap:
            before = timeline[previous - base]
            before["next_time"] = times[i]
            entry["row"] = before["row"]
            entry["length"] = before["length"] + 1
        else:
            n_free -= 1
            entry["row"] = free_rows[n_free]
            entry["length"] = 1
        rows[i] = entry["row"]
    return n_free, move_full_rows(clicks, spans, used, rows, rows[:0])


@hot_kernel
def append_clicks(
    timeline: np.ndarray,
    base: int,
    first_seq: int,
    items: np.ndarray,
    n_items: int,
    clicks: np.ndarray,
    spans: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    first_open: int,
    closed_before: int,
) -> tuple[int, int, int]:
    """Writes each joined click at the end of its row, and notes its prefix. Then it passes the clicks before a time.

    Returns the number of distinct items, the first click that it did not pass, and how many sessions ended on the way.
    """
    for i in range(len(items)):
        entry = timeline[first_seq + i - base]
        if items[i] >= n_items:  # items are numbered in order of first appearance
            n_items = items[i] + 1
        entry["n_items"] = n_items
        span = spans[entry["row"]]
        span["length"] = entry["length"]
        starts[i] = span["start"]
        ends[i] = span["start"] + span["length"]
        click = clicks[ends[i] - 1]
        click["seq"] = first_seq + i
        click["time"] = entry["time"]
        click["item"] = items[i]
    n_closed = 0
    while first_open < first_seq + len(items) and timeline[first_open - base]["time"] < closed_before:
        n_closed += timeline[first_open - base]["next_time"] == FOREVER
        first_open += 1
    return n_items, first_open, n_closed


@hot_kernel
def count_before(timeline: np.ndarray, first: int, end: int, time: int) -> int:
    """How many of the entries [first, end) lie before a time."""
    at = first
    while at < end and timeline[at]["time"] < time:
        at += 1
    return at - first


@hot_kernel
def find_last_clicks(
    timeline: np.ndarray,
    first: int,
    spans: np.ndarray,
    quiet_until: int,
    rows: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
) -> int:
    """Of `len(rows)` entries from `first`, picks those that no click of their session follows before `quiet_until`.

    Notes the row, start and end of each one's session up to that click, and counts them.
    """
    n_found = 0
    for at in range(first, first + len(rows)):
        entry = timeline[at]
        if entry["next_time"] >= quiet_until:
            rows[n_found] = entry["row"]
            starts[n_found] = spans[entry["row"]]["start"]
            ends[n_found] = starts[n_found] + entry["length"]
            n_found += 1
    return n_found
