"""The parts of a report that give each model's accuracy on one kind of list, such as a session's first."""

from collections.abc import Iterator

from nextclick.simulator.events.times import parse_time
from nextclick.simulator.reports.leaderboard import estimate_cell, estimate_series
from nextclick.simulator.reports.pages.blocks import Axis, Block, Cell, Chart, Section, Table
from nextclick.simulator.runs.comparison import Comparison
from nextclick.simulator.scoring.breakdowns import Group
from nextclick.simulator.scoring.metrics import heading, shown_pair

_MOST_MODELS_ACROSS = 5
_SUBJECTS = {"position": "Clicks so far", "time": "From", "recent": "Period", "item": "Item"}
_TOPICS: dict[str, tuple[str, str]] = {
    "recent": ("Lately", "The hour and the day end at the run's event clock."),
    "position": ("Position in the session", "How many clicks the list was made from."),
    "repeat": ("New or repeated target", "A repeat is an item that the session has already clicked."),
    "popularity": (
        "Head, tail or unseen target",
        "The head is the most clicked fifth of the history's items. Unseen items are not in the history.",
    ),
    "time": ("Over time", "In UTC. Periods with very few graded lists are left out."),
    "item": ("The most clicked targets", ""),
}


def group_sections(comparison: Comparison) -> Iterator[Section]:
    for breakdown, (title, text) in _TOPICS.items():
        if groups := [group for group in comparison.groups if group.breakdown == breakdown]:
            yield Section(title, _blocks(comparison, groups), text)


def _blocks(comparison: Comparison, groups: list[Group]) -> list[Block]:
    """Items have no order to chart them in, and periods are too many for a table."""
    breakdown = groups[0].breakdown
    if len(groups) == 1 or breakdown == "item":
        return [_group_table(comparison, groups)]
    charts: list[Block] = [_group_chart(comparison, groups, metric) for metric in shown_pair(comparison.verdict.metric)]
    return charts if breakdown == "time" else [*charts, _group_table(comparison, groups)]


def _group_chart(comparison: Comparison, groups: list[Group], metric: str) -> Chart:
    is_time = groups[0].breakdown == "time"
    is_ordered = groups[0].breakdown in ("time", "position")
    x = [parse_time(group.name) if is_time else group.name for group in groups]
    return Chart(
        heading(metric, comparison.k),
        [
            estimate_series(name, x, [group.accuracy[name][metric] for group in groups], intervals=not is_time)
            for name in comparison.models
        ],
        Axis(scale="time" if is_time else "category"),
        Axis(format=".4f"),
        kind="lines" if is_ordered else "bars",
    )


def _group_table(comparison: Comparison, groups: list[Group]) -> Table:
    """Groups down and models across, unless that would make the table wider than it is long."""
    metric = comparison.verdict.metric
    title = heading(metric, comparison.k)
    subject = _SUBJECTS.get(groups[0].breakdown, "Target")

    def cells_of(group: Group) -> list[Cell]:
        estimates = [group.accuracy[name][metric] for name in comparison.models]
        highest = max(estimate.value for estimate in estimates)
        share = Cell(f"{group.lists:,}", f"{group.lists / comparison.lists:.1%}")
        return [share, *(estimate_cell(estimate, strong=0 < estimate.value == highest) for estimate in estimates)]

    if len(comparison.models) <= max(_MOST_MODELS_ACROSS, len(groups)):
        rows = [[Cell(group.name), *cells_of(group)] for group in groups]
        return Table(title, [subject, "Lists", *comparison.models], rows)
    labels = [Cell("Lists"), *(Cell(name, series=style) for style, name in enumerate(comparison.models))]
    columns = [labels, *(cells_of(group) for group in groups)]
    return Table(title, [subject, *(group.name for group in groups)], list(zip(*columns, strict=True)))
