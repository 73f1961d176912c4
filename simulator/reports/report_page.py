"""A report as a page: the decision first, then the reasons to doubt it, then what repeats it."""

from collections.abc import Iterator

from nextclick.simulator.events.times import parse_time
from nextclick.simulator.reports.baseline_tables import lift_tables, requirement_tables
from nextclick.simulator.reports.cost_section import cost_sections
from nextclick.simulator.reports.cutoff_table import cutoff_tables
from nextclick.simulator.reports.group_sections import group_sections
from nextclick.simulator.reports.leaderboard import (
    differences_table,
    grading_notes,
    leaderboard,
    partial_notes,
    verdict_callout,
)
from nextclick.simulator.reports.outcome_tables import breakdown_tables, outcome_tables
from nextclick.simulator.reports.pages.blocks import (
    Block,
    Callout,
    Facts,
    Page,
    Section,
)
from nextclick.simulator.reports.run_labels import with_runs_named
from nextclick.simulator.runs.comparison import Comparison, Report
from nextclick.simulator.runs.summary import Summary
from nextclick.simulator.wording import counted

UNPAIRED = (
    "These runs differ in their log, history or k, or graded no click in common. Each set is judged alone: do not "
    "compare figures across sets."
)
_LIMITS = (
    "Intervals show how the figures would vary with other sessions of the same period. They leave out the change from "
    "day to day, and a neural model's seed. The clicks were made under whatever recommender was live at the time."
)
_PAIRED = (
    "Days are in UTC, and a visitor is new in their first session of the log. Among many groups, one difference in "
    "twenty will look clear by chance."
)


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


def _named_sections(comparison: Comparison, report: Report) -> list[Section]:
    return [
        Section(section.title, with_runs_named(section.blocks, comparison, report), section.text)
        for section in _sections(comparison)
    ]


def _sections(comparison: Comparison) -> Iterator[Section]:
    yield Section("", decision_blocks(comparison, anonymous=True))
    if tables := breakdown_tables(comparison.groups, comparison.k, comparison.verdict):
        yield Section("Where the result holds", tables, _PAIRED)
    yield from cost_sections(comparison)
    yield from group_sections(comparison)
    runs = comparison.runs if len(comparison.runs) > 1 else {"The run": comparison.first_run}
    yield Section("Repeating this", [repeat_facts(name, run) for name, run in runs.items()], _LIMITS)
