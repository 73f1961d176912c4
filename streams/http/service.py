"""The engine as the server uses it: batches of clicks and prefixes in, lists of the user's own ids out."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from itertools import groupby
from time import monotonic

import numpy as np

from nextclick.recommenders.interface import NO_ITEM, Sessions
from nextclick.simulator.engine.list_rules import Wishes
from nextclick.simulator.events.item_table import ItemTable
from nextclick.simulator.events.vocabulary import Vocabulary
from nextclick.simulator.scoring.graded_engine import GradedEngine
from nextclick.simulator.scoring.scoreboard import Scoreboard
from nextclick.streams.http.clocks import Clock
from nextclick.streams.http.intake import Intake, Outcome, Unrecorded
from nextclick.streams.http.limits import Limits
from nextclick.streams.http.messages import Click, ItemList, Prefix, Refusal
from nextclick.streams.http.repeats import LastClick

Answer = ItemList | Refusal
_UNSERVED = (Refusal, type(None))


class Service:
    def __init__(self, engine: GradedEngine, vocabulary: Vocabulary, clock: Clock, limits: Limits) -> None:
        assert engine.rules.gap is not None, "a server's sessions must end"
        self.models = list(engine.models)
        self.rules = engine.rules
        self.clock = clock
        self.limits = limits
        self.scoreboard = Scoreboard(self.models, engine.rules.k, vocabulary, engine.progress)
        self._engine = engine
        self._intake = Intake(engine, clock, limits, engine.rules.gap)
        self._columns = {None: 0} | {name: column for column, name in enumerate(self.models)}
        self.item_ids = engine.item_ids
        self.item_table: ItemTable | None = None
        self.item_problem: str | None = None
        """Why the latest replacement of the item table was refused."""
        self.use_items(engine.catalogue.table)
        self.keep_time()

    def use_items(self, table: ItemTable | None) -> None:
        """Every list from now on obeys this table."""
        self.item_table = table
        self.item_problem = None
        self._engine.catalogue.use(table and self.clock.redate(table))

    def check(self, query: Click | Prefix) -> None:
        """Raises the refusals that need not wait for the engine."""
        if query.model not in self._columns:
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "model", "no such model is served; /health names them")

    def click(self, clicks: Sequence[Click], arrivals: Sequence[float]) -> list[Answer]:
        """Every model makes a list and is graded, whichever is asked for. `arrivals` are `monotonic` times."""
        answers = self._step(clicks, arrivals)
        while (done := len(answers)) < len(clicks):
            answers += self._step(clicks[done:], arrivals[done:])
        return answers

    def recommend(self, prefixes: Sequence[Prefix]) -> list[Answer]:
        return self._recommend_at(self.clock.now, prefixes)

    def keep_time(self) -> None:
        """Lets sessions expire and models learn while no click comes, or none is admitted."""
        self.scoreboard.observe(self._engine.idle_until(self.clock.now), np.zeros(0))

    def _step(self, clicks: Sequence[Click], arrivals: Sequence[float]) -> list[Answer]:
        """Answers as many of the clicks as the intake puts in one batch."""
        admitted, outcomes = self._intake.admit(clicks)
        step = self._engine.step(admitted, wishes=self._wishes_of(self._intake.admitted, self._intake.item_numbers))
        if self._intake.repeats:
            self._intake.repeats.remember(step.lists)
        served = [
            arrival for arrival, outcome in zip(arrivals, outcomes, strict=False) if not isinstance(outcome, _UNSERVED)
        ]
        self.scoreboard.observe(step, monotonic() - np.array(served))
        lists = step.lists.tolist()
        return [self._answer(click, outcome, lists) for click, outcome in zip(clicks, outcomes, strict=False)]

    def _answer(self, click: Click, outcome: Outcome, lists: list[list[list[int]]]) -> Answer:
        if isinstance(outcome, int):
            return self._named(lists[outcome], click)
        if outcome is None:
            return ItemList([])
        if isinstance(outcome, Refusal):
            return outcome
        if isinstance(outcome, LastClick):
            may_be_outdated = self.item_table or click.k or click.exclude
            if outcome.lists is not None and not may_be_outdated:
                return self._named(outcome.lists.tolist(), click)
            outcome = Unrecorded(str(click.session), [outcome.item], outcome.time)
        self.keep_time()
        recorded = [self._engine.item_ids[item] for item in self._engine.open_items(outcome.visitor, outcome.time)]
        prefix = Prefix([*recorded, *outcome.items], click.model, click.k, click.exclude)
        return self._recommend_at(outcome.time, [prefix])[0]

    def _recommend_at(self, time: int, prefixes: Sequence[Prefix]) -> list[Answer]:
        """A prefix with items that nobody has clicked is asked alone, since they are numbered for it only."""
        numbers = self._intake.item_numbers
        ids = [self._ids_of(prefix) for prefix in prefixes]
        unseen = [[item for item in dict.fromkeys(items) if item not in numbers] for items in ids]
        known = [[numbers[item] for item in items] for items, new in zip(ids, unseen, strict=True) if not new]
        wishes = self._wishes_of([prefix for prefix, new in zip(prefixes, unseen, strict=True) if not new], numbers)
        lists = iter(self._engine.recommend(Sessions.of(known, time), wishes=wishes).tolist() if known else ())
        return [
            self._with_unseen(prefix, new, time) if new else self._named(next(lists), prefix)
            for prefix, new in zip(prefixes, unseen, strict=True)
        ]

    def _ids_of(self, prefix: Prefix) -> list[str]:
        ids = [str(item) for item in prefix.items]
        return [item for item, _ in groupby(ids)] if self.rules.collapse_repeats else ids

    def _with_unseen(self, prefix: Prefix, unseen: list[str], time: int) -> ItemList:
        ids = self._engine.item_ids
        numbers = ChainMap({item: number for number, item in enumerate(unseen, len(ids))}, self._intake.item_numbers)
        asked = Sessions.of([[numbers[item] for item in self._ids_of(prefix)]], time)
        lists = self._engine.recommend(asked, unseen, self._wishes_of([prefix], numbers))[0].tolist()
        served = self._chosen(lists, prefix)
        return ItemList(
            [ids[item] if item < len(ids) else unseen[item - len(ids)] for item in served if item != NO_ITEM]
        )

    def _wishes_of(self, queries: Sequence[Click | Prefix], numbers: Mapping[str, int]) -> Wishes | None:
        """All lists of a batch are as long as the longest that is asked for. No list can hold an unknown item."""
        if not any(query.k or query.exclude for query in queries):
            return None
        k = max(self.rules.k, *(query.k or 0 for query in queries))
        excluded = [[numbers[item] for item in map(str, query.exclude) if item in numbers] for query in queries]
        return Wishes.of(k, excluded)

    def _chosen(self, lists: list[list[int]], query: Click | Prefix) -> list[int]:
        return lists[self._columns[query.model]][: query.k or self.rules.k]

    def _named(self, lists: list[list[int]], query: Click | Prefix) -> ItemList:
        ids = self._engine.item_ids
        return ItemList([ids[item] for item in self._chosen(lists, query) if item != NO_ITEM])
