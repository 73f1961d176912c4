"""Every request of a run, planned before the first is sent."""

import secrets
from dataclasses import dataclass

import numpy as np

from nextclick.errors import InputError
from nextclick.recommenders.interface import NO_ITEM
from nextclick.simulator.split import Split
from nextclick.simulator.times import SECOND
from nextclick.streams.load.traffic.at_rate import schedule_at_rate
from nextclick.streams.load.traffic.on_log_time import first_test_time, schedule_on_log_time
from nextclick.streams.load.traffic.pool import SessionPool
from nextclick.streams.load.traffic.shapes import Rate, Shape


@dataclass(frozen=True)
class Workload:
    """The arrays have a row per request, in order of `due`."""

    due: np.ndarray  # float64[n]: seconds from the start
    sessions: np.ndarray  # int64[n]
    items: np.ndarray  # int32[n], numbered as in the log
    times: np.ndarray  # int64[n]: what each click claims as its time
    targets: np.ndarray  # int32[n]: the session's next item; NO_ITEM after its last click, and in a copy
    seconds: float
    item_ids: list[str]
    open_at_cut: dict[int, str]
    first_id: int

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
    if not len(graded):
        raise InputError(f"no click that can be graded is sent under {shape.describe()}: give a longer --duration")
    targets = np.full(len(due), NO_ITEM, np.int32)
    targets[graded] = items[places[graded] + 1]
    item_ids, first_id = split.log.item_ids.to_list(), 10**15 + secrets.randbelow(7 * 10**15)
    return Workload(
        due, sessions, items[places], times.astype(np.int64), targets, seconds, item_ids, pool.open_at_cut, first_id
    )
