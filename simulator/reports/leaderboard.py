"""The table and the verdict that the terminal, the live page and the report all show."""

from collections.abc import Mapping, Sequence

from nextclick.simulator.reports.pages.blocks import Callout, Cell, Series, Table
from nextclick.simulator.runs.summary import ModelSummary, Summary
from nextclick.simulator.scoring.intervals import Estimate
from nextclick.simulator.scoring.metrics import ACCURACY, EVERY_METRIC, Metric, heading
from nextclick.simulator.scoring.verdict import Verdict
from nextclick.simulator.wording import counted

NO_FIGURE = "\N{EN DASH}"
CAUTION = "A replay picks candidates for an A/B test. It does not predict revenue."
_MANY_UNAVAILABLE = 0.05  # of the targets; visitors seldom reach what a shop does not offer


def estimate_cell(estimate: Estimate, spec: str = ".4f", strong: bool = False) -> Cell:
    margin = "" if estimate.margin is None else f"±{estimate.margin:{spec.removeprefix('+')}}"
    return Cell(f"{estimate.value:{spec}}", margin, strong)


def estimate_series(
    name: str, x: Sequence[float | str], estimates: Sequence[Estimate], intervals: bool = True
) -> Series:
    ends = ([its.low for its in estimates], [its.high for its in estimates]) if intervals else ((), ())
    return Series(name, x, [its.value for its in estimates], *ends)


def leaderboard(models: Mapping[str, ModelSummary], k: int, metric: Metric) -> Table:
    """Best first, with the highest of each accuracy metric in bold."""
    highest: dict[str, float] = {each: max(getattr(model, each) for model in models.values()) for each in ACCURACY}

    def figures(model: ModelSummary) -> list[Cell]:
        estimates = {each: model.estimate(each) for each in EVERY_METRIC}
        cells = [estimate_cell(its, strong=0 < its.value == highest.get(each)) for each, its in estimates.items()]
        speed = NO_FIGURE if model.origin == "logged" else f"{model.lists_per_second:,.0f}"
        return [*cells, Cell(speed)]

    headings = ["Model", *(heading(each, k) for each in EVERY_METRIC), "Lists/s"]
    rows = [[label, *figures(model)] for label, model in _ranked(models, metric)]
    has_intervals = any(model.estimate(metric).margin is not None for model in models.values())
    note = "± gives the 95% interval, resampled by session." if has_intervals else ""
    return Table("Leaderboard", headings, rows, note)


def differences_table(models: Mapping[str, ModelSummary], k: int, verdict: Verdict) -> Table:
    words = {-1: "behind", 0: "unclear", 1: "ahead"}
    rows = [
        [
            label,
            *(estimate_cell(model.differences[each], "+.4f") for each in ACCURACY),
            Cell(words[model.differences[verdict.metric].sign]),
        ]
        for label, model in _ranked(models, verdict.metric)
        if model.differences
    ]
    headings = ["Model", *(heading(each, k) for each in ACCURACY), f"On {heading(verdict.metric, k)}"]
    note = "Differences are paired, click by click, so they can be clear where the models' own intervals overlap."
    return Table(f"Difference from {verdict.reference}", headings, rows, note)


def verdict_callout(verdict: Verdict, anonymous: bool = False) -> Callout:
    """A page that is meant to be sent on is `anonymous`: it gives no session's id."""
    withheld = verdict.long_sessions.naming() if anonymous and verdict.long_sessions else None
    return Callout(verdict.headline, [*(reason for reason in verdict.reasons if reason != withheld), CAUTION])


def partial_notes(summary: Summary) -> list[str]:
    stopped = f"PARTIAL: stopped after {summary.replayed_clicks:,} of {summary.planned_clicks:,} clicks."
    return [stopped] if summary.partial else []


def grading_notes(summary: Summary) -> list[str]:
    """What was not graded, and what no list was allowed to hold."""
    ungraded = f"Not graded: {counted(summary.reloads, 'reload')} (a click on the item just clicked)."
    notes = [ungraded] if summary.reloads else []
    if table := summary.item_table:
        notes.append(f"Item table: {table.describe()}.")
    if summary.unavailable_targets:
        notes.append(_unavailable_note(summary))
    elif table and table.unavailable_items:
        notes.append("No target was unavailable when its list was made.")
    return notes


def _unavailable_note(summary: Summary) -> str:
    share = summary.unavailable_targets / max(1, summary.graded + summary.unlogged_clicks)
    targets = counted(summary.unavailable_targets, "target")
    note = f"Unavailable when the list was made, and so a miss: {targets} ({share:.1%})."
    if any(model.origin != "model" for model in summary.models.values()):
        note += " Lists from outside are graded as they came, and may hold those."
    if share > _MANY_UNAVAILABLE:
        note += " With so many, check that the table describes the stock of this period."
    return note


def _ranked(models: Mapping[str, ModelSummary], metric: Metric) -> list[tuple[Cell, ModelSummary]]:
    """A model keeps its marker wherever it ranks."""
    labelled = [(Cell(name, series=style), model) for style, (name, model) in enumerate(models.items())]
    return sorted(labelled, key=lambda entry: -getattr(entry[1], metric))
