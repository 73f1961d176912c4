"""The page and metrics of a replay, which knows how many clicks are to come."""

from dataclasses import replace
from time import monotonic

import msgspec
import numpy as np

from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.replaying.run import Run
from nextclick.simulator.reports.leaderboard import leaderboard, partial_notes, verdict_callout
from nextclick.simulator.reports.outcome_tables import outcome_tables
from nextclick.simulator.reports.pages.blocks import Axis, Cell, Chart
from nextclick.simulator.runs.summary import ModelSummary
from nextclick.simulator.scoring.metrics import ACCURACY, DECIDING, heading
from nextclick.simulator.scoring.steps import Step
from nextclick.streams.monitoring.board import Board
from nextclick.streams.monitoring.dashboard.accuracy import ROLLING_SHARE, AccuracyHistory, Curves
from nextclick.streams.monitoring.dashboard.pace import PaceHistory
from nextclick.streams.monitoring.dashboard.view import (
    Status,
    View,
    accuracy_chart,
    clock_tile,
    format_seconds,
    pace_charts,
    sessions_tile,
)
from nextclick.streams.monitoring.probes import Fault, Probe, patience


class ReplayBoard(Board):
    def __init__(self, run: Run, name: str = "Replay") -> None:
        """Make it before the run's first step, since it joins the run's observers."""
        super().__init__(name, run.plan.rules, run.scoreboard, run.vocabulary.ids, PaceHistory())
        self._run = run
        self._accuracy = AccuracyHistory(run.plan.first_seq, len(run.models), run.plan.rules.k)
        self._stage = ("", 0.0)
        engine = _EngineProbe(run)
        self.probes.append(engine)
        run.observers += [self, engine]

    def following(self, resources: Resources) -> Resources:
        """The same resources, whose progress also shows on the page until the first click."""

        def progress(stage: str, fraction: float) -> None:
            self._stage = (stage, fraction)
            resources.progress(stage, fraction)

        return replace(resources, progress=progress)

    def observe(self, step: Step, latencies: np.ndarray) -> None:
        super().observe(step, latencies)
        self._accuracy.add(step.grades)

    def fail(self, error: Exception) -> None:
        """After the last click, only a folder that cannot be written is the run's failure."""
        summary = self._run.summary
        if summary is None or summary.partial or isinstance(error, OSError):
            super().fail(error)

    def view(self) -> View:
        plan = self._run.plan
        summary = self._run.summary
        standings = self._scoreboard.standings()
        answered = standings.answered
        top = self._heading(self._status(answered))
        notes = [*(partial_notes(summary) if summary else ()), *top.notes, *plan.notes]
        subtitle = f"Run {self._run.folder.name}. {top.subtitle}" if self._run.folder else top.subtitle
        top = msgspec.structs.replace(top, subtitle=subtitle, command=plan.command, notes=notes)
        if not answered:
            stage, fraction = ("", None) if self._is_over() else self._stage
            return msgspec.structs.replace(top, stage=stage, progress=fraction)

        is_running = not self._is_over() and answered < plan.clicks
        periods = self._pace.periods(monotonic(), self.lag()) if is_running else self._pace.periods()
        models = summary.models if summary else {name: ModelSummary.of(its) for name, its in standings.scores.items()}
        curves = self._accuracy.curves()
        elapsed = [round(period.elapsed, 1) for period in periods]
        return msgspec.structs.replace(
            top,
            progress=answered / plan.clicks,
            tiles={
                "Progress": Cell(f"{100 * answered // plan.clicks}%", f"{answered:,} of {plan.clicks:,} clicks"),
                "Replay clock": clock_tile(standings.progress.time),
                "Open sessions": sessions_tile(standings.progress),
                **self._speed_tiles(periods[-1] if periods and is_running else self._pace.overall()),
            },
            leaderboard=leaderboard(models, plan.rules.k, DECIDING),
            outcomes=outcome_tables({name: model.outcomes for name, model in models.items()}, plan.rules.k),
            verdict=verdict_callout(summary.verdict) if summary and len(models) > 1 else None,
            accuracy={heading(metric, plan.rules.k): self._accuracy_charts(curves, metric) for metric in ACCURACY},
            pace=pace_charts(periods, elapsed, Axis("seconds of the replay", from_zero=True)),
            visits=self._visits.sample(),
        )

    def _is_over(self) -> bool:
        return super()._is_over() or self._run.summary is not None

    def _status(self, answered: int) -> Status:
        if summary := self._run.summary:
            return "stopped" if summary.partial else "ended"
        if self._is_stopped:
            return "stopped"
        return "running" if answered else "preparing"

    def _accuracy_charts(self, curves: Curves, metric: str) -> list[Chart]:
        models = self._run.models
        name = metric.upper()
        window = f"The window holds {ROLLING_SHARE:.0%} of the clicks so far."
        whole = "Every list graded since the cut. Times are in UTC."
        return [
            accuracy_chart(f"Rolling {name}", models, curves.times, curves.rolling[metric], window),
            accuracy_chart(f"Cumulative {name}", models, curves.times, curves.cumulative[metric], whole),
        ]


class _EngineProbe(Probe):
    """Notices when an engine in this process does not come back from a batch."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._step_seconds = 0.0

    def observe(self, step: Step, latencies: np.ndarray) -> None:
        self._step_seconds = sum(step.seconds)

    def lag(self) -> float:
        batch = self._run.batch_in_hand
        return monotonic() - batch.due if batch else 0.0

    def faults(self) -> list[Fault]:
        batch = self._run.batch_in_hand
        if batch is None or (seconds := monotonic() - batch.begun) < patience(self._step_seconds):
            return []
        return [Fault("engine", f"No click answered for {format_seconds(seconds)}: a model hangs, or is very slow.")]
