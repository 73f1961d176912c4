"""A few of the latest clicks, each with the lists that were waiting for it."""

from collections import deque

import msgspec

from nextclick.recommenders.interface import NO_ITEM
from nextclick.simulator.scoring.steps import Grades

SHOWN_SESSIONS = 4
SHOWN_ITEMS = 20
_SHOWN_CHARACTERS = 80


class Served(msgspec.Struct, frozen=True):
    model: str
    items: list[str]
    rank: int
    """0 for a miss."""


class Visit(msgspec.Struct, frozen=True):
    """A session's latest click, and each model's list for it."""

    session: str
    position: int
    target: str
    lists: list[Served]


class RecentVisits:
    """Keeps the last few batches as they are. Their items are named only when a page asks."""

    def __init__(self, models: list[str], item_ids: list[str]) -> None:
        self._models = models
        self._item_ids = item_ids
        self._batches: deque[Grades] = deque(maxlen=SHOWN_SESSIONS)

    def add(self, grades: Grades) -> None:
        if grades.size:
            self._batches.appendleft(grades)

    def sample(self) -> list[Visit]:
        """Of distinct sessions, the latest first."""
        visits: dict[str, Visit] = {}
        for grades in self._batches.copy():  # another thread may add to them meanwhile
            stride = max(1, grades.size // SHOWN_SESSIONS)
            for row in range(grades.size - 1, -1, -stride):
                if grades.sessions[row] not in visits:
                    visits[grades.sessions[row]] = self._visit(grades, row)
                if len(visits) == SHOWN_SESSIONS:
                    return list(visits.values())
        return list(visits.values())

    def _visit(self, grades: Grades, row: int) -> Visit:
        click = grades.clicks[row]
        lists = [
            Served(model, [self._named(item) for item in items[:SHOWN_ITEMS] if item != NO_ITEM], rank)
            for model, items, rank in zip(
                self._models, grades.lists[row].tolist(), grades.ranks[row].tolist(), strict=True
            )
        ]
        session = grades.sessions[row][:_SHOWN_CHARACTERS]
        return Visit(session, int(click["position"]), self._named(click["target"]), lists)

    def _named(self, item: int) -> str:
        return self._item_ids[item][:_SHOWN_CHARACTERS]
