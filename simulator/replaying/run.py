"""Where a run's steps go, whether they come from an engine in this process or from workers over Kafka."""

from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from msgspec.structs import replace

from nextclick.simulator.events.vocabulary import Vocabulary
from nextclick.simulator.protocol.plan import Plan
from nextclick.simulator.protocol.sessions import FOREVER
from nextclick.simulator.replaying.folder import RunFolderWriter
from nextclick.simulator.runs.summary import Summary
from nextclick.simulator.runs.terms import Terms
from nextclick.simulator.scoring.evidence import Evidence
from nextclick.simulator.scoring.scoreboard import Scoreboard
from nextclick.simulator.scoring.steps import Progress, Step


class Observer(Protocol):
    def observe(self, step: Step, latencies: np.ndarray) -> None:
        """`latencies` has, for each of `step.asked`, the seconds from when the click was due to its lists."""


class BatchInHand(NamedTuple):
    """The batch that an engine is working on. Both are `monotonic` times."""

    due: float  # of its oldest click
    begun: float


class Run:
    def __init__(self, plan: Plan, models: list[str], vocabulary: Vocabulary, folder: Path | None) -> None:
        """Without a folder, there are no predictions and no report."""
        self.plan = plan
        self.models = models
        self.vocabulary = vocabulary
        self.folder = folder
        self.fit_seconds: dict[str, float] = {}
        self.learns: dict[str, bool] = {}
        """Of each of our own models, whether it takes in clicks when it is not frozen."""
        self.terms = Terms()
        self.summary: Summary | None = None
        """Set when the run has ended, after its folder is written or has failed to be."""
        self.was_asked_to_stop = False
        """It may have handled every click all the same, if it was asked during its last batch."""
        self.batch_in_hand: BatchInHand | None = None
        """Set while an engine in this process makes lists, so that another thread can tell when it hangs."""
        self._last_graded_time = plan.cut
        progress = Progress(plan.first_seq, plan.cut, len(vocabulary.history_clicks), 0)
        gap = plan.rules.gap or FOREVER
        self.scoreboard = Scoreboard(models, plan.rules.k, vocabulary, progress, gap if plan.outcomes else None)
        self.evidence = Evidence(plan, models, vocabulary)
        self.observers: list[Observer] = []
        """Told of each step after the scoreboard, on the thread that feeds the run."""
        self._writer = None if folder is None else RunFolderWriter(folder, models, plan.rules.k, vocabulary)

    def observe(self, step: Step, latencies: np.ndarray) -> None:
        self.batch_in_hand = None
        if step.grades.size:
            self._last_graded_time = max(self._last_graded_time, int(step.grades.clicks["time"][-1]))
        self.evidence.add_outcomes(self.scoreboard.observe(step, latencies))
        self.evidence.add(step.grades)
        if self._writer:
            self._writer.add(step.grades)
        for observer in self.observers:
            observer.observe(step, latencies)

    def finish(self) -> Summary:
        """Writes the folder. The summary is marked partial unless progress has reached the last planned click.

        If the folder cannot be written, the `UnsavedRunError` carries the summary.
        """
        standings = self.scoreboard.standings()
        # Progress is the slowest shard's, but the figures hold what the others have graded since.
        end = max(standings.progress.time, self._last_graded_time)
        standings = standings._replace(progress=replace(standings.progress, time=end))
        summary = Summary.of(
            self.plan, self.vocabulary, standings, self.evidence, self.fit_seconds, self.learns, self.terms.baseline
        )
        summary = self.terms.conclude(summary)
        try:
            if self._writer:
                summary = self._writer.write(summary, self.evidence.columns)
        finally:
            self.summary = summary
        return summary

    def abandon(self) -> None:
        """Leaves nothing behind, for a run that has no figures worth keeping."""
        if self._writer:
            self._writer.discard()


def new_run_folder(parent: str = "runs") -> Path:
    """Named to the microsecond: it is made only later, so jobs that start together cannot see each other's."""
    return Path(parent) / datetime.now(UTC).strftime("%Y%m%d-%H%M%S-%f")
