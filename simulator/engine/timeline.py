"""The session store's kernels. They work on a timeline: an entry for each click, at its `seq` less a `base`."""

import numpy as np

from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.ragged import move_full_rows
from nextclick.simulator.engine.kernels import brief_kernel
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


@brief_kernel
def add_clicks(
    timeline: np.ndarray,
    base: int,
    first_open: int,
    first_seq: int,
    id_numbers: np.ndarray,
    last_clicks: np.ndarray,
    items: np.ndarray,
    times: np.ndarray,
    n_items: int,
    gap: int,
    now: int,
    free_rows: np.ndarray,
    n_free: int,
    clicks: np.ndarray,
    spans: np.ndarray,
    used: int,
    rows: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
) -> tuple[int, int, int, int, int]:
    """Appends each click to its session, notes its row and prefix, and closes the sessions that have ended by `now`.

    Returns the new `n_free`, `used`, `n_items` and `first_open`, and the number closed. If `used` is negative, the
    rows lack room: repack them and call again with no `id_numbers`, since the clicks have joined their sessions.
    """
    n_free = _join_sessions(
        timeline, base, first_open, first_seq, id_numbers, last_clicks, times, gap, free_rows, n_free
    )
    for i in range(len(rows)):
        rows[i] = timeline[first_seq + i - base]["row"]
    used = move_full_rows(clicks, spans, used, rows, rows[:0])
    if used < 0:
        return n_free, used, n_items, first_open, 0

    for i in range(len(rows)):
        entry = timeline[first_seq + i - base]
        if items[i] >= n_items:  # items are numbered in order of first appearance
            n_items = items[i] + 1
        entry["n_items"] = n_items
        span = spans[rows[i]]
        span["length"] = entry["length"]
        starts[i] = span["start"]
        ends[i] = span["start"] + span["length"]
        click = clicks[ends[i] - 1]
        click["seq"] = first_seq + i
        click["time"] = times[i]
        click["item"] = items[i]

    n_passed = count_before(timeline, first_open - base, first_seq + len(rows) - base, now - gap)
    n_closed = 0
    for seq in range(first_open, first_open + n_passed):
        n_closed += timeline[seq - base]["next_time"] == FOREVER
    return n_free, used, n_items, first_open + n_passed, n_closed


@hot_kernel
def _join_sessions(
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
) -> int:
    """Gives each new click the row of the click before it, or a free one after a long pause. Counts those left."""
    for i in range(len(id_numbers)):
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
    return n_free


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
