"""What the live page needs of a run besides its totals. It is kept whether or not a page is open."""

from collections import deque
from threading import Lock
from time import monotonic
from typing import NamedTuple

import msgspec
import numpy as np

from nextclick.recommenders.interface import NO_ITEM
from nextclick.simulator.replaying.run import Run
from nextclick.simulator.scoring.steps import Grades, Step
from nextclick.streams.monitoring.dashboard.accuracy import AccuracyHistory, Curves
from nextclick.streams.monitoring.dashboard.pace import Pace, PaceHistory

SHOWN_SESSIONS = 4
SHOWN_ITEMS = 20
_SHOWN_CHARACTERS = 80


class Served(msgspec.Struct, frozen=True):
    model: str
    items: list[str]
    rank: int
    """0 for a miss."""


class Visit(msgspec.Struct, frozen=True):
    """A session's latest click, and the lists that were waiting for it."""

    session: str
    position: int
    target: str
    lists: list[Served]


class Recording(NamedTuple):
    curves: Curves
    periods: list[Pace]
    pace: Pace | None  # of the latest period, or of the whole run once it is over
    visits: list[Visit]


class Recorder:
    """An observer of a run. Safe to read from one thread while another feeds it."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._lock = Lock()
        self._accuracy = AccuracyHistory(run.plan.first_seq, len(run.models), run.plan.rules.k)
        self._pace = PaceHistory()
        self._latest: deque[Grades] = deque(maxlen=SHOWN_SESSIONS)

    def observe(self, step: Step, latencies: np.ndarray) -> None:
        with self._lock:
            self._pace.add(monotonic(), latencies)
            self._accuracy.add(step.grades)
            if step.grades.size:
                self._latest.appendleft(step.grades)

    def recording(self, is_running: bool) -> Recording:
        with self._lock:
            periods = self._pace.periods(monotonic() if is_running else None)
            pace = periods[-1] if periods and is_running else self._pace.overall()
            return Recording(self._accuracy.curves(), periods, pace, self._visits())

    def _visits(self) -> list[Visit]:
        visits: dict[str, Visit] = {}
        for grades in self._latest:
            for row in range(grades.size - 1, -1, -max(1, grades.size // SHOWN_SESSIONS)):
                if grades.sessions[row] not in visits:
                    visits[grades.sessions[row]] = self._visit(grades, row)
                if len(visits) == SHOWN_SESSIONS:
                    return list(visits.values())
        return list(visits.values())

    def _visit(self, grades: Grades, row: int) -> Visit:
        def named(item: int) -> str:
            return self.run.vocabulary.ids[item][:_SHOWN_CHARACTERS]

        lists = [
            Served(model, [named(item) for item in items[:SHOWN_ITEMS] if item != NO_ITEM], rank)
            for model, items, rank in zip(
                self.run.models, grades.lists[row].tolist(), grades.ranks[row].tolist(), strict=True
            )
        ]
        click = grades.clicks[row]
        return Visit(grades.sessions[row][:_SHOWN_CHARACTERS], int(click["position"]), named(click["target"]), lists)
