"""The engine as the server uses it: batches of clicks and prefixes in, lists of the user's own ids out."""

from collections import ChainMap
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
        """A prefix with items that nobody has clicked is asked alone, since they are numbered for it only."""
        numbers = self._intake.item_numbers
        ids = [[str(item) for item in prefix.items] for prefix in prefixes]
        unseen = [[item for item in dict.fromkeys(items) if item not in numbers] for items in ids]
        known = [[numbers[item] for item in items] for items, new in zip(ids, unseen, strict=True) if not new]
        lists = iter(self._engine.recommend(Sessions.of(known, self.clock.now)).tolist() if known else ())
        return [
            self._with_unseen(prefix, new) if new else self._named(next(lists), prefix)
            for prefix, new in zip(prefixes, unseen, strict=True)
        ]

    def keep_time(self) -> None:
        """Lets sessions expire and models learn while no click comes, or none is admitted."""
        self.scoreboard.observe(self._engine.idle_until(self.clock.now), np.zeros(0))

    def _with_unseen(self, prefix: Prefix, unseen: list[str]) -> ItemList:
        ids = self._engine.item_ids
        numbers = ChainMap({item: number for number, item in enumerate(unseen, len(ids))}, self._intake.item_numbers)
        asked = Sessions.of([[numbers[str(item)] for item in prefix.items]], self.clock.now)
        served = self._engine.recommend(asked, unseen)[0, self._columns[prefix.model]].tolist()
        return ItemList(
            [ids[item] if item < len(ids) else unseen[item - len(ids)] for item in served if item != NO_ITEM]
        )

    def _named(self, lists: list[list[int]], query: Click | Prefix) -> ItemList:
        ids = self._engine.item_ids
        return ItemList([ids[item] for item in lists[self._columns[query.model]] if item != NO_ITEM])
