"""The whole state of the live page. Each update carries all of it, so a page opened late misses nothing."""

from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec
import numpy as np

from nextclick.simulator.events.times import SECOND, format_time
from nextclick.simulator.reports.pages.blocks import Axis, Callout, Cell, Chart, Series, Table
from nextclick.simulator.scoring.steps import Progress
from nextclick.streams.monitoring.dashboard.pace import Pace
from nextclick.streams.monitoring.dashboard.visits import Visit

FORMAT_VERSION = 1
Status = Literal["preparing", "catching-up", "running", "live", "quiet", "faulty", "ended", "stopped", "failed"]

# Series styles for the lines that stand for no model.
_GREY = 6
_RED = 3
_LIGHT_BLUE = 5


class View(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    run_id: str = ""
    """Tells an open page that another run has taken the port."""
    status: Status = "preparing"
    title: str = "Waiting for the run to start"
    subtitle: str = ""
    command: str = ""
    alarms: Sequence[str] = ()
    """What is wrong right now, or ended the run."""
    notes: Sequence[str] = ()
    stage: str = ""
    """What is being done before the first click. `progress` is then that stage's."""
    progress: float | None = None
    tiles: dict[str, Cell] = {}
    leaderboard: Table | None = None
    outcomes: Sequence[Table] = ()
    """Accuracy on carts and purchases, once there are any."""
    verdict: Callout | None = None
    accuracy: dict[str, list[Chart]] = {}
    """Two charts for each metric, by its heading."""
    metric: str = ""
    """The heading of the metric that ranks the leaderboard. The charts open on it."""
    pace: Sequence[Chart] = ()
    visits: Sequence[Visit] = ()


def format_seconds(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    if seconds >= 7200:
        return f"{seconds / 3600:,.1f} h"
    if seconds >= 120:
        return f"{seconds / 60:.0f} min"
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{seconds * SECOND:.1f} ms" if 0 < seconds < 0.01 else f"{seconds * SECOND:.0f} ms"


def clock_tile(time: int) -> Cell:
    day, _, clock = format_time(time - time % SECOND).removesuffix("Z").partition("T")
    return Cell(clock, f"{day} UTC")


def sessions_tile(progress: Progress) -> Cell:
    return Cell(f"{progress.open_sessions:,}", f"{progress.n_items:,} items so far")


def accuracy_chart(title: str, models: list[str], times: np.ndarray, figures: np.ndarray, note: str) -> Chart:
    """`figures` is float64[models, times]."""
    x = times.tolist()
    series = [Series(name, x, y) for name, y in zip(models, figures.round(4).tolist(), strict=True)]
    return Chart(title, series, Axis(scale="time"), Axis(format=".4f"), note=note)


def pace_charts(periods: list[Pace], ends: Sequence[float], x: Axis) -> list[Chart]:
    """`ends` places each period on the axis."""

    def in_milliseconds(name: str, seconds: Iterable[float | None], style: int) -> Series:
        return Series(name, ends, [None if each is None else round(each * SECOND, 2) for each in seconds], style=style)

    rates = Series("clicks a second", ends, [round(period.clicks_per_second, 1) for period in periods], style=_GREY)
    delays = [
        in_milliseconds("median", (period.median_latency for period in periods), _GREY),
        in_milliseconds("p99", (period.p99_latency for period in periods), _RED),
        in_milliseconds("lag", (period.lag for period in periods), _LIGHT_BLUE),
    ]
    return [
        Chart("Throughput", [rates], x, Axis(format=",.1f", from_zero=True), kind="steps"),
        Chart("Latency and lag", delays, x, Axis("milliseconds", format=",.1f", from_zero=True)),
    ]
