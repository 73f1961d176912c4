"""A load test's folder: its result as JSON, and as a page."""

from collections.abc import Callable, Sequence

from nextclick.simulator.reports.pages.blocks import Axis, Callout, Chart, Facts, Page, Section, Series, Table
from nextclick.simulator.reports.pages.html import write_page
from nextclick.simulator.stored import FolderDraft, WriteError, write_json
from nextclick.streams.load.results import wording
from nextclick.streams.load.results.measures import Measures
from nextclick.streams.load.results.trial import StressResult

RESULT_FILE = "stress.json"
REPORT_FILE = "report.html"


class UnsavedStressError(WriteError):
    """A load test has ended, but its folder could not be written. Its figures are in `result`."""

    result: StressResult


def write_results(draft: FolderDraft, result: StressResult) -> None:
    try:
        with draft:
            with draft.file(REPORT_FILE) as path:
                write_page(path, _page(result))
            with draft.file(RESULT_FILE) as path:
                write_json(path, result)
    except WriteError as error:
        unsaved = UnsavedStressError(error.errno, error.strerror, error.filename)
        unsaved.result = result
        raise unsaved from error


def _page(result: StressResult) -> Page:
    conclusion = Callout(wording.headline(result), wording.remarks(result))
    by_rate = sorted(result.trials or result.windows, key=lambda measures: measures.offered_rate)
    rate_axis = Axis("Offered requests per second", "log" if result.trials else "linear", ",.0f", not result.trials)
    rate_charts = _charts(result, by_rate, lambda each: each.offered_rate, rate_axis)
    time_charts = _charts(result, result.windows, lambda each: each.start, Axis("Seconds"))
    point = "a trial of the search" if result.trials else "a twentieth of the run"
    sections = [
        Section("Result", [conclusion, Facts("Figures", wording.figures(result))]),
        Section("Against the offered rate", rate_charts, f"Each point is {point}."),
        Section("Over time", time_charts, f"Under {result.load}."),
        Section("Detail", [Table("HR and MRR are in time", *wording.breakdown(result))]),
    ]
    return Page("Load test", wording.setting(result), sections, result.notes)


def _charts(
    result: StressResult, points: Sequence[Measures], x_of: Callable[[Measures], float], x: Axis
) -> list[Chart]:
    def chart(title: str, y: Axis, columns: dict[str, list], note: str = "", limit: float | None = None) -> Chart:
        series = [Series(name, list(map(x_of, points)), values) for name, values in columns.items()]
        return Chart(title, series, x, y, note=note, limit=limit)

    def fields(**labels: str) -> dict[str, list]:
        return {label: [getattr(point, field) for point in points] for field, label in labels.items()}

    latencies = {name: [point.latency_ms[name] for point in points] for name in ("p50", "p99", "p99.9")}
    share = Axis(format=".3f", from_zero=True)
    return [
        chart("Latency", Axis("ms", "log", ",.3~r"), latencies, "The dashed line is the deadline.", result.deadline_ms),
        chart(f"HR@{result.k}", share, fields(hr="In time", hr_of_answered="Of the lists that came")),
        chart(
            "Throughput",
            Axis("Per second", format=",.0f", from_zero=True),
            fields(throughput="Lists received", offered_rate="Requests offered"),
        ),
        chart(f"MRR@{result.k}", share, fields(mrr="In time", mrr_of_answered="Of the lists that came")),
    ]
