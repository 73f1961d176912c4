"""The engine as the server uses it: batches of clicks and prefixes in, lists of the user's own ids out."""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from http import HTTPStatus
from itertools import groupby
from time import monotonic

import numpy as np

from nextclick.recommenders.interface import NO_ITEM, Sessions
from nextclick.simulator.endless.totals import EndlessTotals
from nextclick.simulator.engine.list_rules import Wishes
from nextclick.simulator.events.batch import Events
from nextclick.simulator.events.item_table import ItemTable
from nextclick.simulator.protocol.sessions import FOREVER
from nextclick.simulator.reading.state_folder import FORMAT_VERSION
from nextclick.simulator.scoring.graded_engine import GradedEngine
from nextclick.simulator.scoring.steps import Step
from nextclick.simulator.stored import State
from nextclick.streams.http.clocks import Clock
from nextclick.streams.http.intake import Intake, Outcome, Unrecorded
from nextclick.streams.http.journal import ServerEntry
from nextclick.streams.http.limits import Limits
from nextclick.streams.http.messages import Click, ItemList, Prefix, Refusal
from nextclick.streams.http.repeats import LastClick
from nextclick.streams.monitoring.endless import EndlessBoard

Answer = ItemList | Refusal
_NO_LATENCIES = np.zeros(0)
_UNSERVED = (Refusal, type(None))


class Service:
    def __init__(self, engine: GradedEngine, totals: EndlessTotals, clock: Clock, limits: Limits) -> None:
        assert engine.rules.gap is not None, "a server's sessions must end"
        self.models = list(engine.models)
        self.rules = engine.rules
        self.clock = clock
        self.limits = limits
        self.totals = totals
        self.scoreboard = totals.scoreboard
        self.board = EndlessBoard(f"Serving {', '.join(self.models)}", totals)
        self.journal: Callable[[ServerEntry], None] | None = None
        """Given each step before its requests are answered."""
        self._engine = engine
        self._intake = Intake(engine, clock, limits, engine.rules.gap, len(totals.vocabulary.history_clicks))
        self._columns = {None: 0} | {name: column for column, name in enumerate(self.models)}
        self.item_ids = engine.item_ids
        self.item_table: ItemTable | None = None
        self.item_problem: str | None = None
        """Why the latest replacement of the item table was refused."""
        self.use_items(engine.catalogue.table)
        self._journalled_tick = self._tick()

    @property
    def real_time(self) -> int:
        """The engine's time, without what the wall clock has skipped."""
        return self._engine.time + self.clock.behind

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
        self._idle_until(self.clock.now)
        if self.journal and self._tick() != self._journalled_tick:  # a restart must teach the models at the same points
            self._write(self.journal, self.entry())

    def entry(self) -> ServerEntry:
        """For a step that took nothing. It has what `resume` needs."""
        clock = self.clock
        held = self._intake.held.copy()
        return ServerEntry(
            format_version=FORMAT_VERSION, time=self._engine.time, behind=clock.behind, held=held, trust=clock.trust
        )

    def state(self) -> State:
        return {"engine": self._engine.state(), "totals": self.totals.state(), "intake": self._intake.state()}

    def restore(self, state: State) -> None:
        """All but the engine, which is started from its part."""
        self.totals.restore(state["totals"])
        self._intake.restore(state["intake"])

    def redo(self, taken: Sequence[Click], until: int = -FOREVER, latencies: np.ndarray = _NO_LATENCIES) -> None:
        """Takes the events of a journal's entry, and lets the engine's time run on as it did."""
        if taken or len(latencies):
            self.totals.observe(self._take(self._intake.admit_again(taken)), latencies)
        if until > self._engine.time:
            self._idle_until(until)

    def resume(self, last: ServerEntry) -> None:
        """Call it after the last `redo`."""
        self._intake.held = last.held
        self.clock.resume(last.time, last.behind, last.trust)
        self.use_items(self.item_table)

    def _idle_until(self, time: int) -> None:
        self.totals.observe(self._engine.idle_until(time), _NO_LATENCIES)

    def _tick(self) -> int:
        return (self._engine.time - self.totals.plan.cut) // self.rules.tick

    def _write(self, journal: Callable[[ServerEntry], None], entry: ServerEntry) -> None:
        journal(entry)
        self._journalled_tick = self._tick()

    def _take(self, admitted: Events) -> Step:
        intake = self._intake
        step = self._engine.step(admitted, wishes=self._wishes_of(intake.admitted, intake.item_numbers))
        if intake.repeats:
            intake.repeats.remember(step.lists)
        return step

    def _step(self, clicks: Sequence[Click], arrivals: Sequence[float]) -> list[Answer]:
        """Answers as many of the clicks as the intake puts in one batch."""
        admitted, outcomes = self._intake.admit(clicks)
        step = self._take(admitted)
        served = [
            arrival for arrival, outcome in zip(arrivals, outcomes, strict=False) if not isinstance(outcome, _UNSERVED)
        ]
        latencies = monotonic() - np.array(served)
        self.totals.observe(step, latencies)
        self.board.observe(step, latencies)
        lists = step.lists.tolist()
        answers = [self._answer(click, outcome, lists) for click, outcome in zip(clicks, outcomes, strict=False)]
        if self.journal and (served or self._intake.taken):
            entry = self.entry()
            entry.rows = self._intake.taken
            entry.latencies = latencies.astype("<f8", copy=False).tobytes()
            entry.lists = [
                (click.session, click.stamp, answer.items)
                for click, answer in zip(clicks, answers, strict=False)
                if click.is_click and isinstance(answer, ItemList)
            ]
            self._write(self.journal, entry)
        return answers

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
        self._idle_until(self.clock.now)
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
