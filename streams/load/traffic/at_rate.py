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
    due = rate.send_times()
    past = pool.whole.take(slice(pool.n_past))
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
    places = np.empty(len(due), np.int64)
    sessions = np.empty(len(due), np.int64)
    ends = np.empty(len(due), np.int64)
    n_test = len(test.starts)
    n_past = len(past.starts)
    waiting = 0  # the earliest request whose session has clicks left that have no send time yet
    originals = copies = original_clicks = copied_clicks = 0
    for at in range(len(due)):
        while waiting < at and places[waiting] + 1 == ends[waiting]:
            waiting += 1
        if waiting < at and due[at] - due[waiting] >= pause:
            places[at] = places[waiting] + 1
            ends[at] = ends[waiting]
            sessions[at] = sessions[waiting]
            waiting += 1
        elif originals < n_test and copied_clicks >= copies_per_original * original_clicks:
            places[at] = test.starts[originals]
            ends[at] = test.ends[originals]
            sessions[at] = originals
            originals += 1
            original_clicks += ends[at] - places[at]
        else:
            source = n_past - 1 - copies % n_past  # the latest first
            places[at] = past.starts[source]
            ends[at] = past.ends[source]
            sessions[at] = n_test + copies
            copies += 1
            copied_clicks += ends[at] - places[at]
    return places, sessions
