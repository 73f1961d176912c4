"""Cuts a whole log into sessions."""

import numpy as np

from nextclick.recommenders.interface import CLICK, Sessions
from nextclick.recommenders.kernels.compiler import kernel
from nextclick.recommenders.threads import run_shares
from nextclick.simulator.logs.log import Log

FOREVER = 1 << 60


def session_numbers(log: Log, gap: int | None) -> np.ndarray:
    """int32[n]: each click's session, numbered by first click. A pause longer than `gap` starts a new one."""
    if gap is None:
        return log.visitors
    return _number_sessions(log.visitors, log.times, len(log.visitor_ids), gap)


def last_clicks(numbers: np.ndarray) -> np.ndarray:
    """bool[n]: which clicks are the last of their session."""
    return _mark_last(numbers, int(numbers.max(initial=-1)) + 1)


def group_sessions(log: Log, gap: int | None) -> Sessions:
    """The log's sessions, packed, in order of their last click."""
    numbers = session_numbers(log, gap)
    starts, ends, cursors = _lay_out(numbers, int(numbers.max(initial=-1)) + 1)
    clicks = np.empty(len(log), CLICK)
    bounds = 0, len(cursors) // 2, len(cursors)  # first touching this much memory is slow, so two threads share it
    run_shares(lambda i: _scatter(numbers, log.items, log.times, bounds[i], bounds[i + 1], cursors, clicks), 2)
    return Sessions(clicks, starts, ends)


@kernel
def _number_sessions(visitors: np.ndarray, times: np.ndarray, n_visitors: int, gap: int) -> np.ndarray:
    numbers = np.empty(len(visitors), np.int32)
    previous = np.full(n_visitors, -1, np.int32)
    n_sessions = 0
    for seq in range(len(visitors)):
        before = previous[visitors[seq]]
        if before < 0 or times[seq] - times[before] > gap:
            numbers[seq] = n_sessions
            n_sessions += 1
        else:
            numbers[seq] = numbers[before]
        previous[visitors[seq]] = seq
    return numbers


@kernel
def _mark_last(numbers: np.ndarray, n_sessions: int) -> np.ndarray:
    is_last, met = np.empty(len(numbers), np.bool_), np.zeros(n_sessions, np.bool_)
    for seq in range(len(numbers) - 1, -1, -1):
        is_last[seq] = not met[numbers[seq]]
        met[numbers[seq]] = True
    return is_last


@kernel
def _lay_out(numbers: np.ndarray, n_sessions: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sessions' starts and ends in order of their last click, and their starts again by number."""
    lengths = np.zeros(n_sessions, np.int32)
    for number in numbers:
        lengths[number] += 1
    bounds, cursors, place = np.empty(n_sessions + 1, np.int64), np.full(n_sessions, -1, np.int64), n_sessions
    bounds[place] = len(numbers)
    for number in numbers[::-1]:
        if cursors[number] < 0:
            place -= 1
            bounds[place] = cursors[number] = bounds[place + 1] - lengths[number]
    return bounds[:-1], bounds[1:], cursors


@kernel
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
            click["seq"], click["time"], click["item"] = seq, times[seq], items[seq]
            cursors[number] += 1
