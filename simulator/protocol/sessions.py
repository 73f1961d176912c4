"""Cuts a whole log into sessions. NumPy allocates the large arrays: unlike Numba, it asks for huge pages."""

import numpy as np

from nextclick.recommenders.interface import CLICK, Sessions
from nextclick.recommenders.kernels.compiler import hot_kernel, kernel
from nextclick.recommenders.threads import run_shares
from nextclick.simulator.events.log import Log

FOREVER = 1 << 60


def session_numbers(log: Log, gap: int | None) -> np.ndarray:
    """int32[n]: each click's session, numbered by last click. A pause longer than `gap` starts a new one."""
    numbers = np.empty(len(log), np.int32)
    following = np.zeros(len(log.session_ids), np.uint32)
    n_sessions = _number_from_end(log.sessions, log.times, gap or FOREVER, following, numbers)
    return np.subtract(n_sessions - 1, numbers, out=numbers)


def last_targets(numbers: np.ndarray, items: np.ndarray, grades_reloads: bool) -> np.ndarray:
    """bool[n]: marks the last click of each session that grades a list. `numbers` has each click's session."""
    numbers = numbers - numbers.min(initial=np.iinfo(np.int32).max)
    return _mark_last_targets(numbers, items, int(numbers.max(initial=-1)) + 1, grades_reloads)


def group_sessions(log: Log, gap: int | None) -> Sessions:
    """The log's sessions, packed, in order of their last click."""
    numbers = session_numbers(log, gap)
    n_sessions = int(numbers.max(initial=-1)) + 1
    bounds = np.zeros(n_sessions + 1, np.int64)
    clicks = np.empty(len(log), CLICK)
    cursors = bounds[1:]  # each goes from its session's start to its end
    _write_starts(numbers, cursors)
    halves = 0, n_sessions // 2, n_sessions  # first touching this much memory is slow, so two threads share it
    run_shares(lambda i: _scatter(numbers, log.items, log.times, halves[i], halves[i + 1], cursors, clicks), 2)
    return Sessions(clicks, bounds[:-1], bounds[1:])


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


@kernel
def _mark_last_targets(numbers: np.ndarray, items: np.ndarray, n_sessions: int, grades_reloads: bool) -> np.ndarray:
    is_last = np.zeros(len(numbers), np.bool_)
    following = np.zeros(n_sessions, np.int64)  # each session's next click, or 0 for none
    is_marked = np.zeros(n_sessions, np.bool_)
    for seq in range(len(numbers) - 1, -1, -1):
        session = numbers[seq]
        target = following[session]
        if target and not is_marked[session] and (grades_reloads or items[target] != items[seq]):
            is_last[target] = True
            is_marked[session] = True
        following[session] = seq
    return is_last


@hot_kernel
def _write_starts(numbers: np.ndarray, starts: np.ndarray) -> None:
    """Writes where each session starts once all lie end to end. `starts` is all 0 at first."""
    for number in numbers:
        starts[np.uint32(number)] += 1
    total = 0
    for session, length in enumerate(starts):
        starts[session] = total
        total += length


@hot_kernel
def _scatter(
    numbers: np.ndarray,
    items: np.ndarray,
    times: np.ndarray,
    first: int,
    end: int,
    cursors: np.ndarray,
    out: np.ndarray,
) -> None:
    """Writes the clicks of the sessions numbered from `first` to before `end`."""
    for seq, number in enumerate(numbers):
        if first <= number < end:
            click = out[cursors[number]]
            click["seq"] = seq
            click["time"] = times[seq]
            click["item"] = items[seq]
            cursors[number] += 1
