"""The engine with a grader behind it: what an embedded run, a Kafka worker and the HTTP server all call."""

from collections.abc import Callable
from time import perf_counter

import numpy as np
from msgspec.structs import replace

from nextclick.recommenders.interface import Recommender, Update
from nextclick.simulator.engine.catalogue import Catalogue
from nextclick.simulator.engine.engine import Answers, Engine
from nextclick.simulator.engine.list_rules import Wishes
from nextclick.simulator.events.batch import PURCHASE, Events
from nextclick.simulator.protocol.history import History
from nextclick.simulator.protocol.sessions import FOREVER
from nextclick.simulator.scoring.attribution import Tracing
from nextclick.simulator.scoring.grading import Grader
from nextclick.simulator.scoring.steps import NO_OUTCOMES, Progress, Step, TracedOutcomes
from nextclick.simulator.scoring.unavailable import count_unavailable_targets
from nextclick.simulator.stored import State


class GradedEngine(Engine):
    def __init__(
        self,
        history: History,
        known: Update,
        models: dict[str, Recommender],
        catalogue: Catalogue,
        state: State | None = None,
    ) -> None:
        super().__init__(history, known, models, catalogue, state)
        self._first_seq = len(history.log)
        self._grader = Grader(len(models), self.rules, self._first_seq)
        self._complete: Callable[[Answers], Answers] | None = None
        self._unavailable_targets = 0
        if state is not None:
            self._grader.restore(state["grader"])
            self._unavailable_targets = state["unavailable_targets"]
        self.idle_until(self.time)  # loads the kernels now, so that the first click does not wait for them
        Tracing.warm_up()

    @property
    def progress(self) -> Progress:
        n_open = self._sessions.open_count
        reloads = self._grader.reloads
        return Progress(self.next_seq, self.time, len(self.item_ids), n_open, reloads, self._unavailable_targets)

    def add_outside_lists(self, n_lists: int, complete: Callable[[Answers], Answers]) -> None:
        """Before the first click. `complete` adds lists from outside to each batch's, making `n_lists` for a click."""
        self._grader = Grader(n_lists, self.rules, self.next_seq)
        self._complete = complete

    def step(self, events: Events, ask: np.ndarray | None = None, wishes: Wishes | None = None) -> Step:
        """`Engine.answer`, and the grades that these clicks give to earlier lists.

        `wishes` may make the lists longer than the run's k. Only their first k items are graded.
        """
        started = perf_counter()
        # First, since the batch may end the sessions that it needs.
        tracing = None if events.kinds is None else self._start_tracing(events)
        answers = self.answer(events, ask, wishes)
        if self._complete:
            answers = self._complete(answers)
        graded = answers if wishes is None else replace(answers, lists=answers.lists[:, :, : self.rules.k].copy())
        grades = self._grader.grade(graded)
        if self.catalogue.bars_items:
            self._count_unavailable_targets(answers)
        outcomes = NO_OUTCOMES if tracing is None else self._priced(tracing.search_batch(answers.added.prefixes))
        shared_seconds = perf_counter() - started - sum(answers.seconds)
        return Step(answers.asked, answers.lists, grades, self.progress, answers.seconds, outcomes, shared_seconds)

    def state(self) -> State:
        return super().state() | {"grader": self._grader.state(), "unavailable_targets": self._unavailable_targets}

    def idle_until(self, time: int) -> Step:
        """Moves the clock with no click, so that sessions expire and models learn."""
        self.time = max(self.time, time)
        return self.step(Events.empty(self.next_seq))

    def _count_unavailable_targets(self, answers: Answers) -> None:
        targets = (*answers.added.prefixes, answers.clicks.scored, self._first_seq, self.rules.grades_reloads)
        self._unavailable_targets += count_unavailable_targets(*targets, *self.catalogue.availability)

    def _start_tracing(self, events: Events) -> Tracing | None:
        if events.n_clicks == events.size:
            return None
        tracing = Tracing(events, self.rules.gap or FOREVER)
        tracing.search_earlier(self._sessions.latest_sessions(tracing.session_ids))
        return tracing

    def _priced(self, outcomes: TracedOutcomes) -> TracedOutcomes:
        """A purchase takes the item table's price at its time, and keeps the log's where the table has none."""
        events = outcomes.events
        rows = np.flatnonzero(events["kind"] == PURCHASE)
        if len(rows):
            prices = self.catalogue.prices(events["item"][rows], events["time"][rows])
            events["price"][rows] = np.where(np.isnan(prices), events["price"][rows], prices)
        return outcomes
