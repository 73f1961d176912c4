"""Every request of a run, planned before the first is sent."""

import secrets
from dataclasses import dataclass

import numpy as np

from nextclick.errors import InputError
from nextclick.recommenders.interface import NO_ITEM
from nextclick.simulator.events.times import SECOND
from nextclick.simulator.protocol.split import Split
from nextclick.streams.load.traffic.at_rate import schedule_at_rate
from nextclick.streams.load.traffic.on_log_time import first_test_time, schedule_on_log_time
from nextclick.streams.load.traffic.pool import SessionPool
from nextclick.streams.load.traffic.shapes import Rate, Shape

_BOUNDARY_AT = 0.8  # of the requests: late, so that there is much to learn, with time left for the queue to show


@dataclass(frozen=True)
class Workload:
    """The arrays have a row per request, in order of `due`."""

    due: np.ndarray  # float64[n]: seconds from the start
    sessions: np.ndarray  # int64[n]
    items: np.ndarray  # int32[n], numbered as in the log
    times: np.ndarray  # int64[n]: what each click claims as its time
    targets: np.ndarray  # int32[n]: the session's next item; NO_ITEM after its last click, in a copy, and if not graded
    seconds: float
    item_ids: list[str]
    open_at_cut: dict[int, str]
    first_id: int
    ticks: int = 0  # how many boundaries the times cross

    @property
    def size(self) -> int:
        return len(self.due)

    def session_id(self, session: int) -> str:
        """New for each run, and a number that JavaScript can hold. A session of the history goes on under its id."""
        return self.open_at_cut.get(session) or str(self.first_id + session)


def plan_workload(split: Split, pool: SessionPool, shape: Shape, deadline: float) -> Workload:
    """Copies are never graded: a model that learns has seen their originals to the end."""
    if isinstance(shape, Rate):
        due, places, sessions, seconds = schedule_at_rate(pool, shape)
        times = split.cut + np.rint(due * SECOND)
    else:
        due, places, sessions, seconds = schedule_on_log_time(pool, shape, deadline)
        times = np.maximum(split.cut, first_test_time(pool) + np.rint(due * SECOND * shape.speed))
    items = pool.whole.clicks["item"]
    graded = np.flatnonzero(sessions < pool.test.size)
    graded = graded[places[graded] + 1 < pool.test.ends[sessions[graded]]]
    if not split.rules.grades_reloads:
        graded = graded[items[places[graded] + 1] != items[places[graded]]]
    if not len(graded):
        raise InputError(f"no click that can be graded is sent under {shape.describe()}: give a longer --duration")
    targets = np.full(len(due), NO_ITEM, np.int32)
    targets[graded] = items[places[graded] + 1]
    times = times.astype(np.int64)
    if not split.rules.frozen:
        times += _delay_for_learning(times - split.cut, split.rules.tick)
    ticks = int(np.count_nonzero(np.diff((times - split.cut) // split.rules.tick)))
    item_ids = split.log.item_ids.to_list()
    first_id = 10**15 + secrets.randbelow(7 * 10**15)
    return Workload(due, sessions, items[places], times, targets, seconds, item_ids, pool.open_at_cut, first_id, ticks)


def _delay_for_learning(since_cut: np.ndarray, tick: int) -> int:
    """How much later the clicks must claim to be for a boundary to fall well inside the run, if none does.

    Models pause to learn at each boundary, and the latencies of a run without one would leave that out.
    """
    middle, planned, late = np.quantile(since_cut, [0.5, _BOUNDARY_AT, 0.9], method="higher").tolist()
    if middle // tick < late // tick:
        return 0
    return -planned % tick
