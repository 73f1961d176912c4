"""The engine as the server uses it: batches of clicks and prefixes in, lists of the user's own ids out."""

from array import array
from collections.abc import Callable, Sequence
from http import HTTPStatus
from time import monotonic

import msgspec
import numpy as np

from nextclick.simulator.endless.totals import EndlessTotals
from nextclick.simulator.events.item_table import ItemTable
from nextclick.simulator.protocol.sessions import FOREVER
from nextclick.simulator.reading.state_folder import FORMAT_VERSION
from nextclick.simulator.scoring.graded_engine import GradedEngine
from nextclick.simulator.scoring.scoreboard import Scoreboard
from nextclick.simulator.scoring.steps import Step
from nextclick.simulator.stored import State
from nextclick.streams.http.clocks import Clock
from nextclick.streams.http.intake import Admission, Fate, Intake, Unrecorded
from nextclick.streams.http.journal import ServerEntry
from nextclick.streams.http.limits import Limits
from nextclick.streams.http.lists import ListMaker
from nextclick.streams.http.messages import Click, ItemList, Prefix, Refusal
from nextclick.streams.http.repeats import LastClick
from nextclick.streams.http.tallies import Tallies
from nextclick.streams.monitoring.endless import EndlessBoard

Answer = ItemList | Refusal
_NO_LATENCIES = np.zeros(0)
_UNSERVED = (Refusal, type(None))


class Service:
    """Takes posted events through the intake, the engine, the totals and the journal, in that order."""

    def __init__(self, engine: GradedEngine, totals: EndlessTotals, clock: Clock, limits: Limits) -> None:
        assert engine.rules.gap is not None, "a server's sessions must end"
        self.models = list(engine.models)
        self.rules = engine.rules
        self.clock = clock
        self.limits = limits
        self._tallies = Tallies(totals)
        self._cut = totals.plan.cut
        self.journal: Callable[[ServerEntry], None] | None = None
        """Given each step before its requests are answered."""
        self.keep_items: Callable[[ItemTable | None], None] = lambda table: None
        self._engine = engine
        self._intake = Intake(engine, clock, limits, engine.rules.gap, len(totals.vocabulary.history_clicks))
        self._lists = ListMaker(engine, self._intake.item_numbers)
        self.item_ids = engine.item_ids
        self.item_table: ItemTable | None = None
        self.item_problem: str | None = None
        """Why the latest replacement of the item table was refused."""
        self.use_items(engine.catalogue.table)
        self._journalled_tick = self._tick()

    @property
    def totals(self) -> EndlessTotals:
        """Ask for them each time: that brings them up to date. So it does the `scoreboard` and the `board`."""
        return self._tallies.totals

    @property
    def scoreboard(self) -> Scoreboard:
        return self.totals.scoreboard

    @property
    def board(self) -> EndlessBoard:
        return self._tallies.board

    @property
    def real_time(self) -> int:
        """The engine's time, without what the wall clock has skipped."""
        return self._engine.time + self.clock.behind

    def use_items(self, table: ItemTable | None, behind: int | None = None) -> None:
        """Every list from now on obeys this table. Its times are real ones, which the clock lies so far `behind`."""
        plan = self.totals.plan
        behind = self.clock.behind if behind is None else behind
        self._engine.catalogue.use(table and table.brought_forward(behind, since=plan.cut))
        self.item_table = table
        self.totals.plan = msgspec.structs.replace(plan, item_table=table.card if table else None)

    def replace_items(self, table: ItemTable | None) -> None:
        """`use_items`, after keeping the table for a restart. If that fails, nothing changes."""
        self.keep_items(table)
        self.use_items(table)
        self.item_problem = None

    def check(self, query: Click | Prefix) -> None:
        """Raises the refusals that need not wait for the engine."""
        if not self._lists.has_model(query.model):
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "model", "no such model is served; /health names them")

    def click(self, clicks: Sequence[Click], arrivals: Sequence[float]) -> list[Answer]:
        """Every model makes a list and is graded, whichever is asked for. `arrivals` are `monotonic` times."""
        answers = self._step(clicks, arrivals)
        while (done := len(answers)) < len(clicks):
            answers += self._step(clicks[done:], arrivals[done:])
        return answers

    def recommend(self, prefixes: Sequence[Prefix]) -> list[Answer]:
        return [*self._lists.for_prefixes(prefixes, self.clock.now)]

    def keep_time(self) -> None:
        """Lets sessions expire and models learn while no click comes, or none is admitted."""
        self._idle_until(self.clock.now)
        self._tallies.catch_up()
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
            self._tallies.add_past(self._take(self._intake.admit_again(taken)), latencies)
        if until > self._engine.time:
            self._idle_until(until)

    def resume(self, last: ServerEntry) -> None:
        """Call it after the last `redo`."""
        self._intake.held = last.held
        self.clock.resume(last.time, last.behind, last.trust)
        self.use_items(self.item_table)

    def _step(self, clicks: Sequence[Click], arrivals: Sequence[float]) -> list[Answer]:
        """Answers as many of the clicks as the intake puts in one batch."""
        admission, fates = self._intake.admit(clicks)
        step = self._take(admission)
        now = monotonic()
        latencies = array("d")
        for arrival, fate in zip(arrivals, fates):  # noqa: B905 (a keyword makes `zip` three times as dear)
            if not isinstance(fate, _UNSERVED):
                latencies.append(now - arrival)
        self._tallies.add(step, latencies)

        lists = step.lists.tolist()
        answers = []
        served = []
        for click, fate in zip(clicks, fates):  # noqa: B905
            answer = self._lists.named(lists[fate], click) if type(fate) is int else self._answer(click, fate)
            answers.append(answer)
            if fate is not None and type(answer) is ItemList:
                served.append((click.session, click.stamp, answer.items))
        if self.journal and (served or admission.taken or self._intake.held):
            entry = self.entry()
            entry.rows = admission.taken
            entry.latencies = latencies.tobytes()
            entry.lists = served
            self._write(self.journal, entry)
        return answers

    def _take(self, admission: Admission) -> Step:
        step = self._engine.step(admission.events, wishes=self._lists.wishes_of(admission.clicks))
        if self._intake.repeats:
            self._intake.repeats.remember(step.lists)
        return step

    def _answer(self, click: Click, fate: Fate) -> Answer:
        """For an event that is not one of the engine's clicks."""
        if fate is None:
            return ItemList([])
        if isinstance(fate, Refusal):
            return fate
        if isinstance(fate, Unrecorded):
            return self._answer_as_prefix(click, fate)
        assert isinstance(fate, LastClick)
        may_be_outdated = self.item_table or click.k or click.exclude
        if fate.lists is None or may_be_outdated:
            return self._answer_as_prefix(click, Unrecorded([fate.item], fate.time))
        return self._lists.named(fate.lists.tolist(), click)

    def _answer_as_prefix(self, click: Click, unrecorded: Unrecorded) -> ItemList:
        self._idle_until(self.clock.now)
        recorded = [self.item_ids[item] for item in self._engine.open_items(str(click.session), unrecorded.time)]
        prefix = Prefix([*recorded, *unrecorded.items], click.model, click.k, click.exclude)
        return self._lists.for_prefixes([prefix], unrecorded.time)[0]

    def _idle_until(self, time: int) -> None:
        self._tallies.add(self._engine.idle_until(time))

    def _tick(self) -> int:
        """The number of the engine's tick, from the cut."""
        return (self._engine.time - self._cut) // self.rules.tick

    def _write(self, journal: Callable[[ServerEntry], None], entry: ServerEntry) -> None:
        journal(entry)
        self._journalled_tick = self._tick()
