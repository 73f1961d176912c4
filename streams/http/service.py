"""The engine as the server uses it: batches of clicks and prefixes in, lists of the user's own ids out."""

from collections.abc import Sequence
from http import HTTPStatus
from time import monotonic

import numpy as np

from nextclick.recommenders.interface import NO_ITEM, Sessions
from nextclick.simulator.engine.engine import Engine
from nextclick.simulator.runs.plan import Catalogue
from nextclick.simulator.runs.scoreboard import Scoreboard
from nextclick.streams.http.clocks import Clock
from nextclick.streams.http.intake import Intake
from nextclick.streams.http.limits import Limits
from nextclick.streams.http.messages import Click, ItemList, Prefix, Refusal

Answer = ItemList | Refusal


class Service:
    def __init__(self, engine: Engine, catalogue: Catalogue, clock: Clock, limits: Limits) -> None:
        assert engine.rules.gap is not None, "a server's sessions must end"
        self.models = list(engine.models)
        self.rules = engine.rules
        self.clock = clock
        self.limits = limits
        self.scoreboard = Scoreboard(self.models, engine.rules.k, catalogue, engine.progress)
        self._engine = engine
        self._intake = Intake(engine, clock, limits, engine.rules.gap)
        self._columns = {None: 0} | {name: column for column, name in enumerate(self.models)}
        self.keep_time()

    def check(self, query: Click | Prefix) -> None:
        """Raises the refusals that need not wait for the engine."""
        if query.model not in self._columns:
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "model", "no such model is served; /health names them")

    def click(self, clicks: Sequence[Click], arrivals: Sequence[float]) -> list[Answer]:
        """Every model makes a list and is graded, whichever is asked for. `arrivals` are `monotonic` times."""
        admitted, refusals = self._intake.admit(clicks)
        step = self._engine.step(admitted)
        waits = monotonic() - np.array(arrivals)
        self.scoreboard.observe(step, np.delete(waits, list(refusals)) if refusals else waits)
        lists = iter(step.lists.tolist())
        return [refusals.get(place) or self._named(next(lists), click) for place, click in enumerate(clicks)]

    def recommend(self, prefixes: Sequence[Prefix]) -> list[Answer]:
        """Items that were never clicked are left out, as numbering them would change the engine."""
        numbers = self._intake.item_numbers
        known = [[numbers[item] for item in map(str, prefix.items) if item in numbers] for prefix in prefixes]
        asked = Sessions.of([items for items in known if items], self.clock.now)
        lists = iter(self._engine.recommend(asked).tolist() if asked.size else ())
        return [
            self._named(next(lists), prefix) if items else ItemList([])
            for prefix, items in zip(prefixes, known, strict=True)
        ]

    def keep_time(self) -> None:
        """Lets sessions expire and models learn while no click comes, or none is admitted."""
        self._engine.time = self.clock.now
        self.click([], [])

    def _named(self, lists: list[list[int]], query: Click | Prefix) -> ItemList:
        ids = self._engine.item_ids
        return ItemList([ids[item] for item in lists[self._columns[query.model]] if item != NO_ITEM])
