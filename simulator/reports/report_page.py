"""A report as a page: the decision first, then the reasons to doubt it, then what repeats it."""

from collections.abc import Iterator, Sequence

import msgspec

from nextclick.simulator.events.times import parse_time
from nextclick.simulator.reports.baseline_tables import lift_tables, requirement_tables
from nextclick.simulator.reports.cutoff_table import cutoff_tables
from nextclick.simulator.reports.leaderboard import (
    differences_table,
    estimate_cell,
    grading_notes,
    leaderboard,
    partial_notes,
    verdict_callout,
)
from nextclick.simulator.reports.outcome_tables import breakdown_tables, outcome_tables
from nextclick.simulator.reports.pages.blocks import (
    Axis,
    Block,
    Callout,
    Cell,
    Chart,
    Facts,
    Page,
    Section,
    Series,
    Table,
)
from nextclick.simulator.reports.run_labels import with_runs_named
from nextclick.simulator.runs.comparison import Comparison, Report
from nextclick.simulator.runs.summary import Summary
from nextclick.simulator.scoring.breakdowns import Group
from nextclick.simulator.scoring.intervals import Estimate
from nextclick.simulator.scoring.metrics import heading, shown_pair
from nextclick.simulator.wording import counted

UNPAIRED = (
    "These runs differ in their log, history or k, or graded no click in common. Each set is judged alone: do not "
    "compare figures across sets."
)
_LIMITS = (
    "Intervals show how the figures would vary with other sessions of the same period. They leave out the change from "
    "day to day, and a neural model's seed. The clicks were made under whatever recommender was live at the time."
)
_MOST_MODELS_ACROSS = 5
_PAIRED = (
    "Days are in UTC, and a visitor is new in their first session of the log. Among many groups, one difference in "
    "twenty will look clear by chance."
)
_COSTS = "Up and to the left is better. Compare costs at full speed: a paced replay pays more for each list."
_TOPICS: dict[str, tuple[str, str]] = {
    "recent": ("Lately", "The hour and the day end at the run's event clock."),
    "position": ("Position in the session", "How many clicks the list was made from."),
    "repeat": ("New or repeated target", "A repeat is an item that the session has already clicked."),
    "popularity": (
        "Head, tail or unseen target",
        "The head is the most clicked fifth of the history's items. Unseen items are not in the history.",
    ),
    "time": ("Over time", "In UTC. Periods with very few graded lists are left out."),
}


def report_page(report: Report) -> Page:
    comparisons = report.comparisons
    notes = _notes(report)
    if len(comparisons) == 1:
        return _page_of_one_set(comparisons[0], report, notes)
    sections = []
    for number, comparison in enumerate(comparisons, 1):
        decision, *details = _named_sections(comparison, report)
        title = f"Set {number}: {', '.join(comparison.runs)}"
        sections.append(Section(title, decision.blocks, comparison_scope(comparison)))
        sections += [Section(f"Set {number}: {each.title}", each.blocks, each.text) for each in details]
    return Page("Replay report", f"{len(comparisons)} sets of runs", sections, [UNPAIRED, *notes])


def _page_of_one_set(comparison: Comparison, report: Report, notes: list[str]) -> Page:
    """With a baseline, the verdict is a decision, and opens the page."""
    first, *others = _named_sections(comparison, report)
    verdict, *tables = first.blocks
    if comparison.verdict.baseline and isinstance(verdict, Callout):
        return Page("Replay report", comparison_scope(comparison), [Section("", tables), *others], notes, verdict)
    return Page("Replay report", comparison_scope(comparison), [first, *others], notes)


def scope(summary: Summary) -> str:
    return _scope(summary.graded, summary.sessions, summary.cut, summary.end)


def comparison_scope(comparison: Comparison) -> str:
    end = min((run.end for run in comparison.runs.values()), key=parse_time)
    return _scope(comparison.lists, comparison.sessions, comparison.first_run.cut, end)


def _scope(lists: int, sessions: int, cut: str, end: str) -> str:
    return f"{counted(lists, 'list')} graded per model in {counted(sessions, 'session')}, {cut} to {end}."


def _notes(report: Report) -> list[str]:
    """A note that does not hold for every run names the runs that it is about."""
    runs = report.runs
    differ_in_rules = len({run.rules for run in runs.values()}) > 1
    subjects: dict[str, list[str]] = {}
    for name, run in runs.items():
        some_stand_still = not run.rules.frozen and any(model.learned is False for model in run.models.values())
        rules = [f"{run.describe_rules()}."] if differ_in_rules or some_stand_still else []
        for note in (*partial_notes(run), *rules, *grading_notes(run), *run.notes):
            subjects.setdefault(note, []).append(name)
    notes = [note if len(names) == len(runs) else f"{', '.join(names)}: {note}" for note, names in subjects.items()]
    return [*(note for comparison in report.comparisons for note in _pairing_notes(comparison)), *notes]


def _pairing_notes(comparison: Comparison) -> list[str]:
    if all(run.graded == comparison.lists for run in comparison.runs.values()):
        return []
    graded = ", ".join(f"{run.graded:,} in {name}" for name, run in comparison.runs.items())
    return [
        f"Accuracy is compared on the {counted(comparison.lists, 'click')} that all these runs graded, of {graded}. "
        "Coverage, popularity and costs are each whole run's."
    ]


def decision_blocks(comparison: Comparison, anonymous: bool = False) -> list[Block]:
    models = comparison.models
    k = comparison.k
    verdict = comparison.verdict
    blocks: list[Block] = [
        verdict_callout(verdict, anonymous),
        *requirement_tables(comparison.requirements),
        *lift_tables(models, k, verdict),
        leaderboard(models, k, verdict.metric),
        *cutoff_tables(comparison),
    ]
    if len(models) > 1:
        blocks.append(differences_table(models, k, verdict))
    return [*blocks, *outcome_tables({name: model.outcomes for name, model in models.items()}, k, verdict)]


def repeat_facts(title: str, summary: Summary) -> Facts:
    facts = {
        "Command": summary.command,
        "Protocol": f"{summary.describe_rules()}, k = {summary.k}",
        "History": f"{counted(summary.history_clicks, 'click')} before {summary.cut}",
        "Replayed": f"{counted(summary.replayed_clicks, 'click')}, up to {summary.end}",
        "Data hash (SHA-256)": summary.log_digest,
        "Item table hash (SHA-256)": summary.item_table.digest if summary.item_table else "",
        "Versions": ", ".join(f"{package} {version}" for package, version in summary.versions.items()),
    }
    return Facts(title, {name: fact for name, fact in facts.items() if fact})


def estimate_series(
    name: str, x: Sequence[float | str], estimates: Sequence[Estimate], intervals: bool = True
) -> Series:
    ends = ([its.low for its in estimates], [its.high for its in estimates]) if intervals else ((), ())
    return Series(name, x, [its.value for its in estimates], *ends)


def _named_sections(comparison: Comparison, report: Report) -> list[Section]:
    return [
        Section(section.title, with_runs_named(section.blocks, comparison, report), section.text)
        for section in _sections(comparison)
    ]


def _sections(comparison: Comparison) -> Iterator[Section]:
    yield Section("", decision_blocks(comparison, anonymous=True))
    if tables := breakdown_tables(comparison.groups, comparison.k, comparison.verdict):
        yield Section("Where the result holds", tables, _PAIRED)
    if comparison.groups and (charts := _cost_charts(comparison)):
        yield Section("Accuracy against cost", charts, _COSTS)
    for breakdown, (title, text) in _TOPICS.items():
        if groups := [group for group in comparison.groups if group.breakdown == breakdown]:
            metrics = shown_pair(comparison.verdict.metric)
            blocks: list[Block] = [_group_chart(comparison, groups, metric) for metric in metrics if groups[1:]]
            if breakdown != "time" or not blocks:
                blocks.append(_group_table(comparison, groups))
            yield Section(title, blocks, text)
    if items := [group for group in comparison.groups if group.breakdown == "item"]:
        yield Section("The most clicked targets", [_group_table(comparison, items)])
    runs = comparison.runs if len(comparison.runs) > 1 else {"The run": comparison.first_run}
    yield Section("Repeating this", [repeat_facts(name, run) for name, run in runs.items()], _LIMITS)


def _cost_charts(comparison: Comparison) -> list[Chart]:
    """Logged lists were made elsewhere and a service was fitted elsewhere, so those costs are unknown."""
    models = comparison.models.items()
    serving = {name: 1e6 * its.replay_seconds / its.queries for name, its in models if its.origin != "logged"}
    fitting = {name: its.fit_seconds for name, its in models if its.origin == "model"}
    charts = [
        _cost_chart(comparison, "Serving", "microseconds per list", serving),
        _cost_chart(comparison, "Fitting", "seconds to fit", fitting),
    ]
    return [chart for chart in charts if chart.series]


def _cost_chart(comparison: Comparison, title: str, unit: str, costs: dict[str, float]) -> Chart:
    metric = comparison.verdict.metric
    points = [
        msgspec.structs.replace(estimate_series(name, [costs[name]], [model.estimate(metric)]), style=style)
        for style, (name, model) in enumerate(comparison.models.items())
        if name in costs
    ]
    cost_axis = Axis(f"{unit} (log scale)", "log", ",.3r")
    return Chart(title, points, cost_axis, Axis(heading(metric, comparison.k), format=".4f"), kind="points")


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
    subject = {"position": "Clicks so far", "time": "From", "recent": "Period", "item": "Item"}.get(
        groups[0].breakdown, "Target"
    )

    def cells_of(group: Group) -> list[Cell]:
        estimates = [group.accuracy[name][metric] for name in comparison.models]
        highest = max(estimate.value for estimate in estimates)
        share = Cell(f"{group.lists:,}", f"{group.lists / comparison.lists:.1%}")
        return [share, *(estimate_cell(estimate, strong=0 < estimate.value == highest) for estimate in estimates)]

    if len(comparison.models) <= max(_MOST_MODELS_ACROSS, len(groups)):
        rows = [[Cell(group.name), *cells_of(group)] for group in groups]
        return Table(title, [subject, "Lists", *comparison.models], rows)
    labels = [Cell("Lists"), *(Cell(name, series=style) for style, name in enumerate(comparison.models))]
    return Table(
        title, [subject, *(group.name for group in groups)], list(zip(labels, *map(cells_of, groups), strict=True))
    )
