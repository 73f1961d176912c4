"""Cuts a whole log into sessions."""

import numpy as np

from nextclick.recommenders.interface import CLICK, Sessions
from nextclick.recommenders.kernels.compiler import kernel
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
    order = numbers[last_clicks(numbers)]
    lengths = np.bincount(numbers)[order]
    ends = np.cumsum(lengths)
    starts = ends - lengths
    cursors = np.empty_like(starts)
    cursors[order] = starts
    clicks = np.empty(len(log), CLICK)
    _scatter(numbers, log.items, log.times, cursors, clicks)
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
def _scatter(numbers: np.ndarray, items: np.ndarray, times: np.ndarray, cursors: np.ndarray, out: np.ndarray) -> None:
    for seq in range(len(numbers)):
        click = out[cursors[numbers[seq]]]
        click["seq"], click["time"], click["item"] = seq, times[seq], items[seq]
        cursors[numbers[seq]] += 1
