"""The tables of carts and purchases, and of paired breakdowns, for the terminal, the live page and the report."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from nextclick.simulator.events.log import BY
from nextclick.simulator.reports.leaderboard import estimate_cell
from nextclick.simulator.reports.pages.blocks import Cell, Table
from nextclick.simulator.scoring.breakdowns import Group, is_paired
from nextclick.simulator.scoring.intervals import FEWEST_SESSIONS, Estimate
from nextclick.simulator.scoring.metrics import heading
from nextclick.simulator.scoring.outcomes import ModelOutcomes, OutcomeFigures
from nextclick.simulator.scoring.scoreboard import Standings
from nextclick.simulator.scoring.verdict import Verdict

_PAIRED_NOTE = "Differences are paired. Bold ones are unlikely to be chance."
_OUTCOME_WORDS = {"cart": "Carted", "purchase": "Bought", "revenue": "Revenue"}
_OUTCOME_COLUMNS = (("cart", "hr"), ("cart", "mrr"), ("purchase", "hr"), ("purchase", "mrr"), ("revenue", "hr"))


def outcome_tables(models: Mapping[str, ModelOutcomes | None], k: int, verdict: Verdict | None = None) -> list[Table]:
    """The figures and, given a verdict, their differences. None unless some graded target had an outcome."""
    measured = {name: outcomes.measured() for name, outcomes in models.items() if outcomes}
    first: dict[str, OutcomeFigures] = next(iter(measured.values()), {})
    columns = [(outcome, metric) for outcome, metric in _OUTCOME_COLUMNS if outcome in first]
    if not columns:
        return []
    headings = ["Model", *(f"{_OUTCOME_WORDS[outcome]} {heading(metric, k)}" for outcome, metric in columns)]
    labels = {name: Cell(name, series=style) for style, name in enumerate(models)}
    rows = [
        [labels[name], *(estimate_cell(its[outcome].estimate(metric)) for outcome, metric in columns)]
        for name, its in measured.items()
    ]
    note = _outcome_note(first)
    if verdict is not None and not all(its.intervals for its in first.values()):
        note += f" An interval needs {FEWEST_SESSIONS} sessions with such a list."
    tables = [Table("Carts and purchases", headings, rows, note)]
    if verdict is not None and any(each.differences for its in measured.values() for each in its.values()):
        rows = [
            [
                labels[name],
                *(_difference_cell(its[outcome].differences[metric]) for outcome, metric in columns),
            ]
            for name, its in measured.items()
            if name != verdict.reference
        ]
        title = f"Carts and purchases: difference from {verdict.reference}"
        tables.append(Table(title, headings, rows, _PAIRED_NOTE))
    return tables


def running_outcome_tables(standings: Standings, k: int) -> list[Table]:
    """The figures so far, which have no intervals."""
    scores = standings.scores
    return outcome_tables({name: ModelOutcomes.of(its.outcomes) for name, its in scores.items() if its.outcomes}, k)


def breakdown_tables(groups: Sequence[Group], k: int, verdict: Verdict) -> list[Table]:
    """One for each paired breakdown that has two groups or more."""
    breakdowns = (list(members) for name, members in groupby(groups, lambda group: group.breakdown) if is_paired(name))
    return [_breakdown_table(members, k, verdict) for members in breakdowns if len(members) > 1]


def _breakdown_table(groups: list[Group], k: int, verdict: Verdict) -> Table:
    metric = verdict.metric
    reference = verdict.reference
    others = list(groups[0].differences)
    rows = [
        [
            Cell(group.name),
            Cell(f"{group.lists:,}"),
            estimate_cell(group.accuracy[reference][metric]),
            *(_difference_cell(group.differences[name][metric]) for name in others),
        ]
        for group in groups
    ]
    column = groups[0].breakdown.removeprefix(BY)
    title = f"{heading(metric, k)} by {column}" + (f": {reference}, and the differences from it" if others else "")
    return Table(title, [column, "Lists", reference, *others], rows, _PAIRED_NOTE if others else "")


def _difference_cell(difference: Estimate) -> Cell:
    return estimate_cell(difference, "+.4f", strong=difference.sign != 0)


def _outcome_note(figures: dict[str, OutcomeFigures]) -> str:
    counts = {outcome: f"{figures[outcome].predictions if outcome in figures else 0:,}" for outcome in _OUTCOME_WORDS}
    note = (
        "These are the lists whose target was new to its session, and was then "
        f"put in the cart ({counts['cart']}) or bought ({counts['purchase']})."
    )
    return f"{note} Revenue weighs the purchases with a price ({counts['revenue']})." if "revenue" in figures else note
