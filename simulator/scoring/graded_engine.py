"""The engine with a grader behind it: what an embedded run, a Kafka worker and the HTTP server all call."""

from time import perf_counter

import numpy as np

from nextclick.recommenders.interface import Recommender, Update
from nextclick.simulator.engine.engine import Engine
from nextclick.simulator.events.batch import Events
from nextclick.simulator.protocol.history import History
from nextclick.simulator.scoring.grading import Grader
from nextclick.simulator.scoring.steps import Progress, Step


class GradedEngine(Engine):
    def __init__(self, history: History, known: Update, models: dict[str, Recommender], item_ids: list[str]) -> None:
        super().__init__(history, known, models, item_ids)
        self._grader = Grader(len(models), self.rules, self.next_seq)
        self.idle_until(self.time)  # loads the kernels now, so that the first click does not wait for them

    @property
    def progress(self) -> Progress:
        return Progress(self.next_seq, self.time, len(self.item_ids), self.open_sessions, self._grader.reloads)

    def step(self, events: Events, ask: np.ndarray | None = None) -> Step:
        """`Engine.answer`, and the grades that these clicks give to earlier lists."""
        started = perf_counter()
        answers = self.answer(events, ask)
        grades = self._grader.grade(answers)
        # Each model is charged the shared work in full, as it would be if it ran alone.
        shared_seconds = perf_counter() - started - answers.seconds.sum()
        seqs = answers.asked + events.first_seq
        return Step(seqs, answers.lists, grades, self.progress, answers.seconds + shared_seconds)

    def idle_until(self, time: int) -> Step:
        """Moves the clock with no click, so that sessions expire and models learn."""
        self.time = max(self.time, time)
        return self.step(Events.empty(self.next_seq))
