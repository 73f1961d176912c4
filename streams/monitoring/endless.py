"""The page and metrics of a run with no end. Totals hide a change after some weeks, so the last hour and day lead."""

from collections.abc import Iterator
from time import monotonic, time

import msgspec
import numpy as np
from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from nextclick.simulator.endless.recent import Minutes
from nextclick.simulator.endless.totals import EndlessTotals
from nextclick.simulator.events.times import DAY, HOUR, MINUTE, SECOND, format_duration
from nextclick.simulator.reports.outcome_tables import running_outcome_tables
from nextclick.simulator.reports.pages.blocks import Axis, Cell, Chart, Table
from nextclick.simulator.scoring.metrics import ACCURACY, DECIDING, heading, shown_pair
from nextclick.simulator.scoring.scoreboard import Standings
from nextclick.streams.monitoring.board import Board
from nextclick.streams.monitoring.dashboard.pace import PaceHistory
from nextclick.streams.monitoring.dashboard.view import (
    View,
    accuracy_chart,
    clock_tile,
    pace_charts,
    sessions_tile,
)

_WINDOWS = {"last hour": HOUR, "last day": DAY}
_CAUTION = (
    "The hour and the day end at the event clock. A small lead may be chance: "
    "for intervals and a verdict, run nextclick report on the state folder."
)
_FEWEST_LISTS = 20  # a point made of fewer is noise
_CHARTS = (  # the title, the window of each point, and the minutes of the day that get one
    ("in the last hour", 10 * MINUTE, slice(-60, None)),
    ("in the last day", HOUR, slice(9, None, 10)),
)


class EndlessBoard(Board):
    def __init__(self, name: str, totals: EndlessTotals) -> None:
        """`name` heads the page. Tell it of each step after the totals."""
        pace = PaceHistory(span=HOUR / SECOND)
        super().__init__(name, totals.plan.rules, totals.scoreboard, totals.vocabulary.ids, pace)
        self._recent = totals.recent

    def collect(self) -> Iterator[Metric]:
        yield from super().collect()
        day = self._recent.day()
        windows = {format_duration(duration): day.last(duration) for duration in _WINDOWS.values()}
        labels = ["model", "window"]
        graded = GaugeMetricFamily("nextclick_recent_predictions", "Lists graded in the window.", labels=labels)
        means = [
            GaugeMetricFamily(f"nextclick_recent_{metric}", f"{metric.upper()} in the window.", labels=labels)
            for metric in ACCURACY
        ]
        for window, minutes in windows.items():
            for model, figures in zip(self._scoreboard.models, minutes.means().tolist(), strict=True):
                graded.add_metric([model, window], int(minutes.lists.sum()))
                for family, figure in zip(means, figures, strict=True):
                    family.add_metric([model, window], figure)
        yield from (graded, *means)

    def view(self) -> View:
        standings = self._scoreboard.standings()
        answered = standings.answered
        top = self._heading("stopped" if self._is_stopped else "live" if answered else "quiet")
        day = self._recent.day()
        periods = self._pace.periods(monotonic(), self.lag())
        ends = [round((time() - periods[-1].elapsed + period.elapsed) * SECOND) for period in periods]
        return msgspec.structs.replace(
            top,
            tiles={
                "Clicks": Cell(f"{answered:,}", "since the run began"),
                "Event clock": clock_tile(standings.progress.time),
                "Open sessions": sessions_tile(standings.progress),
                **self._speed_tiles(periods[-1] if periods else None),
            },
            leaderboard=self._leaderboard(day, standings),
            outcomes=running_outcome_tables(standings, self._rules.k),
            accuracy=self._accuracy_charts(day),
            pace=pace_charts(periods, ends, Axis(scale="time")),
            visits=self._visits.sample(),
        )

    def _leaderboard(self, day: Minutes, standings: Standings) -> Table:
        """Best first over the last day, with the highest of each column in bold."""
        scores = list(standings.scores.values())
        means = {window: day.last(duration).means() for window, duration in _WINDOWS.items()}
        lists = {window: int(day.last(duration).lists.sum()) for window, duration in _WINDOWS.items()}
        means["whole run"] = np.array([[score.mean(metric) for metric in ACCURACY] for score in scores])
        lists["whole run"] = scores[0].predictions

        columns = {
            f"{heading(metric, self._rules.k)}, {window}": _column(means[window][:, ACCURACY.index(metric)], graded)
            for metric in reversed(shown_pair(DECIDING))
            for window, graded in lists.items()
        }
        ranking = "last day" if lists["last day"] else "whole run"
        order = np.argsort(-means[ranking][:, ACCURACY.index(DECIDING)], kind="stable").tolist()
        rows = [
            [Cell(self._scoreboard.models[model], series=model), *(column[model] for column in columns.values())]
            for model in order
        ]
        counts = ", ".join(f"{graded:,} in the {window}" for window, graded in lists.items())
        return Table("Leaderboard", ["Model", *columns], rows, f"Lists graded: {counts}. {_CAUTION}")

    def _accuracy_charts(self, day: Minutes) -> dict[str, list[Chart]]:
        """By the metric's heading. Under `serve` requests wait meanwhile, so each window is summed only once."""
        models = self._scoreboard.models
        charts: dict[str, list[Chart]] = {heading(metric, self._rules.k): [] for metric in ACCURACY}
        for title, window, points in _CHARTS:
            means = day.rolling(window, _FEWEST_LISTS)[points]
            note = f"Each point covers {window // MINUTE} minutes and at least {_FEWEST_LISTS} lists. Times are in UTC."
            for index, metric in enumerate(ACCURACY):
                chart = accuracy_chart(f"{metric.upper()} {title}", models, day.ends[points], means[..., index].T, note)
                charts[heading(metric, self._rules.k)].append(chart)
        return charts


def _column(figures: np.ndarray, graded: int) -> list[Cell]:
    if not graded:
        return [Cell("-")] * len(figures)
    return [Cell(f"{figure:.4f}", strong=0 < figure == max(figures.tolist())) for figure in figures.tolist()]
