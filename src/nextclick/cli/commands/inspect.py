from math import ceil
from typing import TYPE_CHECKING

from nextclick.cli.options import AsJson, LogPath
from nextclick.cli.terminal import facts_table, print_json, stdout
from nextclick.options.replays import InspectOptions
from nextclick.simulator.wording import counted

if TYPE_CHECKING:
    from nextclick.jobs.inspect import Inspection
    from nextclick.simulator.reading.report import ReadReport

CHART_ROWS = 21
CHART_WIDTH = 40


def inspect(log: LogPath, options: InspectOptions, as_json: AsJson = False) -> None:
    """Show how a log is read, what is dropped and why, and where replay would cut it."""
    from nextclick.jobs.inspect import inspect_log

    inspection = inspect_log(log, options)
    if as_json:
        print_json(inspection)
        return
    if inspection.reading:
        stdout.print(facts_table(_reading(inspection.reading) | {"Notes": "\n".join(inspection.notes)}), "")
    stdout.print(facts_table(_contents(inspection)), "")
    stdout.print(facts_table(_chart(inspection.clicks_per_day)), "")
    stdout.print(facts_table(_split(inspection)))


def _reading(report: "ReadReport") -> dict[str, str]:
    files = f" in {report.files:,} files" if report.files > 1 else ""
    layout = f", {report.layout} layout" if report.layout else ""
    return {
        "Log": report.source,
        "Format": f"{report.format}{layout}; {report.rows:,} rows{files}",
        "Columns": ", ".join(f"{role} = {name!r}" for role, name in report.columns.items()),
        "Times": report.time_format,
    }


def _contents(log: "Inspection") -> dict[str, str]:
    lengths = log.session_lengths
    outcomes = f"{counted(log.carts, 'cart')} and {counted(log.purchases, 'purchase')}"
    return {
        "Clicks": f"{log.clicks:,}, from {log.start} to {log.end}",
        "Items": f"{log.items:,}",
        "Sessions": f"{log.sessions:,}, from {log.visitors:,} ids cut at pauses over {log.gap}",
        "Visitors": "" if log.known_visitors is None else f"{log.known_visitors:,}",
        "Outcomes": outcomes if log.carts or log.purchases else "",
        "Lengths": f"mean {lengths.mean:.1f}, median {lengths.median:,}, p99 {lengths.p99:,}, "
        f"longest {lengths.longest:,}; {lengths.one_click_share:.1%} have one click",
        "Repeats": f"{log.repeat_share:.1%} of next clicks are on the item just clicked",
        "Tied times": f"{log.tied_time_share:.1%} of next clicks have the time of the one before",
        "Peak rate": f"{log.peak_clicks_per_second:,} clicks in a second, {log.peak_clicks_per_minute:,} in a minute",
    }


def _chart(clicks_per_day: dict[str, int]) -> dict[str, str]:
    """A bar for each day, or for the mean of several days when the log is long."""
    days = list(clicks_per_day)
    counts = list(clicks_per_day.values())
    step = ceil(len(days) / CHART_ROWS)
    groups = {days[first]: counts[first : first + step] for first in range(0, len(days), step)}
    means = {day: sum(group) / len(group) for day, group in groups.items()}
    top = max(means.values())
    block = "#" if stdout.options.ascii_only else "\N{LOWER SEVEN EIGHTHS BLOCK}"
    width = len(f"{top:,.0f}")
    bars = {day: f"{mean:>{width},.0f} {block * round(CHART_WIDTH * mean / top)}" for day, mean in means.items()}
    return {"Day (UTC)": "Clicks" if step == 1 else f"Clicks per day, as a mean over {step} days", **bars}


def _split(log: "Inspection") -> dict[str, str]:
    too_short = "none: the log is too short for this cut, so give replay --cut or fewer --test-days"
    return {
        "Cut": log.cut_reason,
        "History": f"{log.history_clicks:,} clicks" if log.history_clicks else too_short,
        "Replayed": f"{log.replayed_clicks:,} clicks, {log.new_item_share:.1%} of them on new items",
    }
