"""A load test as a page. A chart that would be flat, or mere noise, is left out."""

from collections.abc import Sequence
from statistics import median
from typing import Literal

from nextclick.simulator.reports.pages.blocks import Axis, Callout, Chart, Facts, Page, Section, Series, Table
from nextclick.simulator.scoring.metrics import heading
from nextclick.streams.load.results import wording
from nextclick.streams.load.results.measures import Measures
from nextclick.streams.load.results.trial import StressResult

_ROUNDING = 2  # at a steady rate, two windows differ by at most so many requests
_FEWEST_GRADED = 100  # a hit rate over fewer lists is mostly noise
_RATE = Axis("offered requests a second", format=",.0f", from_zero=True)


def stress_page(result: StressResult) -> Page:
    conclusion = Callout(wording.headline(result), wording.remarks(result))
    figures = Facts(f"Figures under {result.load}", wording.figures(result))
    sections = [
        Section("", [conclusion, figures, Facts("What was tested", wording.tested(result))]),
        Section("Against the offered rate", *_rate_charts(result)),
        Section("Over time", _time_charts(result), f"Under {result.load}. Each point is a twentieth of the run."),
        Section("Detail", [Table("", *wording.breakdown(result), "HR and MRR count a late or lost list as a miss.")]),
    ]
    return Page("Load test", wording.setting(result), [section for section in sections if section.blocks], result.notes)


def _rate_charts(result: StressResult) -> tuple[list[Chart], str]:
    """And what their points are."""
    if result.trials:
        trials = sorted(result.trials, key=lambda trial: trial.offered_rate)
        charts = _Charts(result, trials, [trial.offered_rate for trial in trials], _RATE)
        return [charts.latency(), charts.throughput(), *charts.losses()], "Each point is a trial of the search."
    if _is_steady(result.windows):
        return [], ""
    # The rate may rise and fall, so lines between these points would cross each other.
    charts = _Charts(result, result.windows, [window.offered_rate for window in result.windows], _RATE, "points")
    return [charts.latency()], "Each point is a twentieth of the run."


def _time_charts(result: StressResult) -> list[Chart]:
    charts = _Charts(result, result.windows, [window.start for window in result.windows], Axis("seconds"))
    losses = charts.losses()
    is_throughput_flat = _is_steady(result.windows) and not losses
    return [charts.latency(), *([] if is_throughput_flat else [charts.throughput()]), *losses]


def _is_steady(windows: Sequence[Measures]) -> bool:
    requests = [window.requests for window in windows]
    return max(requests, default=0) - min(requests, default=0) <= _ROUNDING


class _Charts:
    """Of the same points, along the same axis."""

    def __init__(
        self,
        result: StressResult,
        points: Sequence[Measures],
        places: Sequence[float],
        axis: Axis,
        kind: Literal["lines", "points"] = "lines",
    ) -> None:
        self._result = result
        self._points = points
        self._places = places
        self._axis = axis
        self._kind = kind

    def latency(self) -> Chart:
        series = [
            Series(name, self._places, [point.latency_ms[name] for point in self._points]) for name in ("p50", "p99")
        ]
        note = "The dashed line is the deadline."
        if any(point.errors for point in self._points):
            note += " A request that got no list counts as having taken the whole timeout."
        y = Axis("milliseconds", "log", ",.3~r")
        return Chart("Latency", series, self._axis, y, self._kind, note, self._result.deadline_ms)

    def throughput(self) -> Chart:
        y = Axis("per second", format=",.0f", from_zero=True)
        return self._chart("Throughput", y, throughput="Lists received", offered_rate="Requests offered")

    def losses(self) -> list[Chart]:
        """No chart if every list came in time, since the load has then cost no accuracy."""
        if all(point.in_time == 1 for point in self._points):
            return []
        percent = Axis(format=".1%", from_zero=True)
        charts = [self._chart("Share of the requests", percent, in_time="Got a list in time", errors="Got no list")]
        if median(point.graded for point in self._points) >= _FEWEST_GRADED:
            charts += [self._accuracy("hr"), self._accuracy("mrr")]
        return charts

    def _accuracy(self, metric: str) -> Chart:
        labels = {metric: "In time", f"{metric}_of_answered": "Of the lists that came"}
        return self._chart(heading(metric, self._result.k), Axis(format=".3f", from_zero=True), **labels)

    def _chart(self, title: str, y: Axis, **labels: str) -> Chart:
        """`labels` names a series for each field of `Measures`."""
        series = [
            Series(label, self._places, [getattr(point, field) for point in self._points])
            for field, label in labels.items()
        ]
        return Chart(title, series, self._axis, y, self._kind)
