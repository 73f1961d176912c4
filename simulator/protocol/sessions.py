"""Cuts a whole log into sessions. NumPy allocates the large arrays: unlike Numba, it asks for huge pages."""

from collections.abc import Iterator

import numpy as np

from nextclick.recommenders.interface import CLICK, Sessions
from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.threads import run_shares
from nextclick.simulator.events.log import Log
from nextclick.simulator.events.numbering import count_each, stable_order

FOREVER = 1 << 60
MOST_PARTS = 24
"""Each costs a pass over the log."""
FEWEST_CLICKS_IN_A_PART = 1 << 19


def session_numbers(log: Log, gap: int | None, first_seq: int = 0) -> np.ndarray:
    """int32: the session of each click from `first_seq` on, numbered from 0 by last click.

    A pause longer than `gap` starts a new one.
    """
    numbers = np.empty(len(log) - first_seq, np.int32)
    following = np.zeros(len(log.session_ids), np.uint32)
    n_sessions = _number_from_end(log.sessions[first_seq:], log.times[first_seq:], gap or FOREVER, following, numbers)
    return np.subtract(n_sessions - 1, numbers, out=numbers)


def last_targets(numbers: np.ndarray, items: np.ndarray, grades_reloads: bool) -> np.ndarray:
    """bool[n]: marks the last click of each session that grades a list. `numbers` has each click's session."""
    order = stable_order(numbers)
    grades = np.diff(numbers[order]) == 0
    if not grades_reloads:
        grades &= np.diff(items[order]) != 0
    targets = order[1:][grades]
    is_last = np.zeros(len(numbers), np.bool_)
    is_last[targets] = np.diff(numbers[targets], append=-1) != 0
    return is_last


def group_sessions(log: Log, gap: int | None) -> Sessions:
    """The log's sessions, packed, in order of their last click."""
    sessions = LogSessions(log, gap)
    return sessions.packed(0, sessions.size)


class LogSessions:
    """A log's sessions in order of their last click. It takes a quarter of the room that their clicks do, packed."""

    def __init__(self, log: Log, gap: int | None) -> None:
        self._log = log
        self._numbers = session_numbers(log, gap)
        self.size = int(self._numbers.max(initial=-1)) + 1
        self._bounds = np.zeros(self.size + 1, np.uint32)  # of the sessions' clicks, end to end
        self._bounds[1:] = count_each(self._numbers, self.size)
        np.cumsum(self._bounds, out=self._bounds)

    def count_ending_before(self, time: int) -> int:
        return int(self._numbers[self._log.index_at(time) :].min(initial=self.size))

    def packed(self, first: int, end: int) -> Sessions:
        """The sessions from number `first` to before `end`."""
        bounds = np.subtract(self._bounds[first : end + 1], self._bounds[first], dtype=np.int64)
        clicks = np.empty(bounds[-1], CLICK)
        cursors = bounds[:-1].copy()  # each goes from its session's start to its end
        halves = 0, len(cursors) // 2, len(cursors)  # first touching this much memory is slow, so two threads share it

        def scatter(half: int) -> None:
            low, high = halves[half : half + 2]
            log = self._log
            count = int(bounds[high] - bounds[low])
            _scatter(self._numbers, log.items, log.times, first + low, count, cursors[low:high], clicks)

        run_shares(scatter, 2)
        return Sessions(clicks, bounds[:-1], bounds[1:])

    def parts(self, end: int) -> Iterator[Sessions]:
        """The sessions before number `end`, in one part or more."""
        n_parts = min(MOST_PARTS, int(self._bounds[end]) // FEWEST_CLICKS_IN_A_PART) or 1
        for part in range(n_parts):
            yield self.packed(part * end // n_parts, (part + 1) * end // n_parts)


@hot_kernel
def _number_from_end(
    session_ids: np.ndarray, times: np.ndarray, gap: int, following: np.ndarray, numbers: np.ndarray
) -> int:
    """Numbers the sessions from the end of the log backwards, and counts them.

    `following` is scratch space, all 0 at first. It has the `seq` of each session id's next click, or 0 for none.
    """
    n_sessions = 0
    for seq in range(len(session_ids) - 1, -1, -1):
        after = following[np.uint32(session_ids[seq])]
        is_last = (after == 0) | (times[after] - times[seq] > gap)
        # A session's last click gets a new number, and any other copies its follower's. An `if` would be mispredicted.
        numbers[seq] = n_sessions
        numbers[seq] = numbers[np.uint32(after + is_last * (seq - after))]
        n_sessions += is_last
        following[np.uint32(session_ids[seq])] = seq
    return n_sessions


@hot_kernel
def _scatter(
    numbers: np.ndarray,
    items: np.ndarray,
    times: np.ndarray,
    first: int,
    count: int,
    cursors: np.ndarray,
    out: np.ndarray,
) -> None:
    """Writes the `count` clicks of the sessions that have a cursor, which are numbered from `first`."""
    for seq, number in enumerate(numbers):
        session = np.uint64(number - first)
        if session < np.uint64(len(cursors)):
            click = out[cursors[session]]
            click["seq"] = seq
            click["time"] = times[seq]
            click["item"] = items[seq]
            cursors[session] += 1
            count -= 1
            if not count:
                return
