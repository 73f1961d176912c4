"""Releases a split's clicks in batches, at full speed or on the log's own schedule."""

import math
from collections.abc import Iterator
from threading import Event
from time import monotonic

import numpy as np

from nextclick.errors import InputError
from nextclick.simulator.events.batch import Events
from nextclick.simulator.events.times import SECOND
from nextclick.simulator.protocol.split import Split

FULL_SPEED = math.inf
_SHORTEST_WAIT = 0.002  # gathers a busy log's clicks into batches, at no visible cost in latency
_LARGEST_BATCH = 8192
_CELLS_PER_BATCH = 1 << 21  # places in lists, of all models together


def batch_size(n_models: int, k: int) -> int:
    """The clicks in a full batch: fewer where each gets many long lists, so that memory stays level."""
    return max(1, min(_LARGEST_BATCH, _CELLS_PER_BATCH // (n_models * k)))


def parse_speed(text: str | float) -> float:
    """`max`, or how many times faster than the log's own clock, such as `60x`."""
    word = str(text).strip().lower()
    try:
        speed = FULL_SPEED if word == "max" else float(word.removesuffix("x"))
    except ValueError:
        speed = math.nan
    if not speed >= 0.001:
        raise InputError(f"--speed is max, or a factor from 0.001 up such as 60x, not {text!r}")
    return speed


def batches(
    split: Split,
    speed: float = FULL_SPEED,
    *,
    stop: Event | None = None,
    start: int | None = None,
    size: int = _LARGEST_BATCH,
) -> Iterator[tuple[Events, np.ndarray]]:
    """Batches from the click whose `seq` is `start`, until the log ends or `stop` is set.

    With each comes the `monotonic` time at which each of its clicks was due. The schedule is fixed at the start, so a
    slow consumer gets larger batches and falls behind visibly.
    """
    stop = stop or Event()
    times = split.log.times
    origin = split.first_seq if start is None else start
    seq = origin
    began = monotonic()
    while seq < len(times) and not stop.is_set():
        upcoming = times[seq : seq + size]
        if speed == FULL_SPEED:
            due = np.full(len(upcoming), monotonic())
        else:
            due = began + (upcoming - times[origin]) / (SECOND * speed)
            wait = due[0] - monotonic()
            if wait > 0 and stop.wait(max(wait, _SHORTEST_WAIT)):
                return
            due = due[: max(1, int(np.searchsorted(due, monotonic())))]
        yield split.events(seq, seq + len(due)), due
        seq += len(due)
