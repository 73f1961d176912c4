"""Fills a rate's send times with sessions: the test period's in order, and copies of past ones if those are too few."""

import numpy as np

from nextclick.errors import InputError
from nextclick.recommenders.interface import Sessions
from nextclick.recommenders.kernels.compiler import kernel
from nextclick.streams.load.traffic.pool import Schedule, SessionPool
from nextclick.streams.load.traffic.shapes import Rate

PAUSE_SECONDS = 0.5
"""Between a session's clicks. Squeezing the log's own pauses would make each click queue behind the one before."""


def schedule_at_rate(pool: SessionPool, rate: Rate) -> Schedule:
    due, past = rate.send_times(), pool.whole.take(slice(pool.n_past))
    if not past.size:
        raise InputError("the history has no finished session to make up the load with: give a later cut")
    n_test_clicks = int(pool.test.lengths.sum())
    copies_per_original = max(0, len(due) / max(1, n_test_clicks) - 1)
    return Schedule(due, *_interleave(due, pool.test, past, copies_per_original, PAUSE_SECONDS), rate.seconds)


@kernel
def _interleave(
    due: np.ndarray, test: Sessions, past: Sessions, copies_per_original: float, pause: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each send time goes to the session that has paused longest, if long enough, or else to a new one."""
    places, sessions, ends = np.empty(len(due), np.int64), np.empty(len(due), np.int64), np.empty(len(due), np.int64)
    n_test, n_past = len(test.starts), len(past.starts)
    waiting = 0  # the earliest request whose session has clicks left that have no send time yet
    originals = copies = original_clicks = copied_clicks = 0
    for at in range(len(due)):
        while waiting < at and places[waiting] + 1 == ends[waiting]:
            waiting += 1
        if waiting < at and due[at] - due[waiting] >= pause:
            places[at], ends[at], sessions[at] = places[waiting] + 1, ends[waiting], sessions[waiting]
            waiting += 1
        elif originals < n_test and copied_clicks >= copies_per_original * original_clicks:
            places[at], ends[at], sessions[at] = test.starts[originals], test.ends[originals], originals
            originals += 1
            original_clicks += ends[at] - places[at]
        else:
            source = n_past - 1 - copies % n_past  # the latest first
            places[at], ends[at], sessions[at] = past.starts[source], past.ends[source], n_test + copies
            copies += 1
            copied_clicks += ends[at] - places[at]
    return places, sessions
