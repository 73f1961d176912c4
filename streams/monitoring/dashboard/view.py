"""The whole state of the live page. Each update carries all of it, so a page opened late misses nothing."""

from collections.abc import Sequence
from typing import Literal

import msgspec
import numpy as np

from nextclick.simulator.events.times import SECOND, format_time
from nextclick.simulator.protocol.plan import Plan
from nextclick.simulator.reports.leaderboard import leaderboard, partial_notes, verdict_callout
from nextclick.simulator.reports.pages.blocks import Axis, Callout, Cell, Chart, Series, Table
from nextclick.simulator.runs.summary import ModelSummary
from nextclick.simulator.scoring.metrics import ACCURACY, DECIDING, heading
from nextclick.simulator.scoring.scoreboard import Standings
from nextclick.streams.monitoring.dashboard.accuracy import ROLLING_SHARE, Curves
from nextclick.streams.monitoring.dashboard.pace import Pace
from nextclick.streams.monitoring.dashboard.recorder import Recorder, Visit

FORMAT_VERSION = 1
Status = Literal["preparing", "catching-up", "running", "ended", "stopped"]
_NEUTRAL, _ALARMING = 6, 3  # series styles, for lines that stand for no model


class View(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    status: Status = "preparing"
    subtitle: str = "Waiting for the run to start."
    notes: Sequence[str] = ()
    progress: float = 0.0
    tiles: dict[str, Cell] = {}
    leaderboard: Table | None = None
    verdict: Callout | None = None
    accuracy: dict[str, list[Chart]] = {}
    """By the metric's heading: rolling, then cumulative."""
    pace: Sequence[Chart] = ()
    visits: Sequence[Visit] = ()

    @property
    def is_final(self) -> bool:
        return self.status in ("ended", "stopped")


def view_of(recorder: Recorder, is_catching_up: bool = False) -> View:
    run = recorder.run
    plan, summary, standings = run.plan, run.summary, run.scoreboard.standings()
    replayed = standings.progress.next_seq - plan.first_seq
    curves, periods, pace, visits = recorder.recording(is_running=summary is None and replayed < plan.clicks)
    status: Status = "catching-up" if is_catching_up else "running" if replayed else "preparing"
    if summary:
        status = "stopped" if summary.partial else "ended"
    models = summary.models if summary else {name: ModelSummary.of(its) for name, its in standings.scores.items()}
    return View(
        status=status,
        subtitle=f"{plan.rules.describe().capitalize()}.",
        notes=[*(partial_notes(summary) if summary else ()), *plan.notes],
        progress=replayed / plan.clicks,
        tiles=_tiles(plan, standings, pace),
        leaderboard=leaderboard(models, plan.rules.k, DECIDING),
        verdict=verdict_callout(summary.verdict) if summary and len(models) > 1 else None,
        accuracy={heading(each, plan.rules.k): _accuracy_charts(curves, each, run.models) for each in ACCURACY},
        pace=_pace_charts(periods),
        visits=visits,
    )


def _tiles(plan: Plan, standings: Standings, pace: Pace | None) -> dict[str, Cell]:
    progress = standings.progress
    replayed = progress.next_seq - plan.first_seq
    day, _, clock = format_time(progress.time - progress.time % SECOND).removesuffix("Z").partition("T")
    median, p99 = (pace.median_latency, pace.p99_latency) if pace else (None, None)
    return {
        "Progress": Cell(f"{100 * replayed // plan.clicks}%", f"{replayed:,} of {plan.clicks:,} clicks"),
        "Replay clock": Cell(clock, f"{day} UTC"),
        "Open sessions": Cell(f"{progress.open_sessions:,}", f"{progress.n_items:,} items so far"),
        "Throughput": Cell(f"{pace.clicks_per_second:,.0f}" if pace else "-", "clicks a second"),
        "Latency, p99": Cell(_duration(p99), f"median {_duration(median)}"),
        "Lag": Cell(_duration(standings.lag_seconds if replayed else None), "of the latest click"),
    }


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds:,.1f} s" if seconds >= 1 else f"{seconds * SECOND:.{int(seconds < 0.01)}f} ms"


def _accuracy_charts(curves: Curves, metric: str, models: list[str]) -> list[Chart]:
    def chart(title: str, values: np.ndarray, note: str) -> Chart:
        series = [Series(name, times, its) for name, its in zip(models, values.round(4).tolist(), strict=True)]
        return Chart(title, series, Axis(scale="time"), Axis(format=".4f"), note=note)

    times, name = curves.times.tolist(), metric.upper()
    return [
        chart(f"Rolling {name}", curves.rolling[metric], f"The window holds {ROLLING_SHARE:.0%} of the clicks so far."),
        chart(f"Cumulative {name}", curves.cumulative[metric], "Every list graded since the cut. Times are in UTC."),
    ]


def _pace_charts(pace: list[Pace]) -> list[Chart]:
    elapsed, x = [round(its.elapsed, 1) for its in pace], Axis("seconds of the replay", from_zero=True)

    def milliseconds(name: str, field: str, style: int) -> Series:
        seconds = (getattr(its, field) for its in pace)
        return Series(
            name, elapsed, [None if value is None else round(value * SECOND, 2) for value in seconds], style=style
        )

    rates = Series("clicks a second", elapsed, [round(its.clicks_per_second, 1) for its in pace], style=_NEUTRAL)
    delays = [
        milliseconds("median", "median_latency", _NEUTRAL),
        milliseconds("p99", "p99_latency", _ALARMING),
        milliseconds("lag", "lag", _NEUTRAL - 1),
    ]
    return [
        Chart("Throughput", [rates], x, Axis(format=",.0f", from_zero=True)),
        Chart("Latency and lag", delays, x, Axis("milliseconds", format=",.1f", from_zero=True)),
    ]
