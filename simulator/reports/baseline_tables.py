"""The tables of a comparison that has a baseline or requirements."""

from collections.abc import Mapping, Sequence

from nextclick.simulator.reports.leaderboard import NO_FIGURE
from nextclick.simulator.reports.pages.blocks import Cell, Table
from nextclick.simulator.runs.summary import ModelSummary
from nextclick.simulator.scoring.intervals import Estimate
from nextclick.simulator.scoring.metrics import ACCURACY, Metric, heading, shown_pair
from nextclick.simulator.scoring.requirements import ModelCheck
from nextclick.simulator.scoring.verdict import Verdict


def lift_tables(models: Mapping[str, ModelSummary], k: int, verdict: Verdict) -> list[Table]:
    """One, best model first; or none without a baseline."""
    if verdict.baseline is None:
        return []
    styles = {name: style for style, name in enumerate(models)}
    others = sorted(set(models) - {verdict.baseline}, key=lambda name: (-getattr(models[name], verdict.metric), name))
    lifts = {name: _lifts_by_heading(models[name], k, verdict.metric) for name in others}
    rows = [[Cell(name, series=styles[name]), *map(_lift_cell, its.values())] for name, its in lifts.items()]
    note = f"As shares of the figures of {verdict.baseline}, with 95% intervals. Bold ones are unlikely to be chance."
    return [Table(f"Lift over {verdict.baseline}", ["Model", *lifts[others[0]]], rows, note)]


def requirement_tables(checks: Sequence[ModelCheck]) -> list[Table]:
    """One, or none without requirements."""
    if not checks:
        return []
    rows: list[list[str | Cell]] = [
        [
            check.model,
            check.requirement,
            measured(check),
            Cell("met" if check.met else "NOT MET", strong=not check.met),
        ]
        for check in checks
    ]
    title = "Requirements: " + ("all met" if all(check.met for check in checks) else "NOT MET")
    note = "A lift is judged by the lower end of its 95% interval." if any(check.is_on_lift for check in checks) else ""
    return [Table(title, ["Model", "Requirement", "Measured", "Result"], rows, note, label_columns=2)]


def _lifts_by_heading(model: ModelSummary, k: int, deciding: Metric) -> dict[str, Estimate | None]:
    """Three fit a terminal, so purchases take the place of one metric of clicks."""
    if model.outcomes is None:
        return {heading(metric, k): model.lift.get(metric) for metric in ACCURACY}
    clicks = {heading(metric, k): model.lift.get(metric) for metric in shown_pair(deciding)}
    return clicks | {f"Bought {heading('hr', k)}": model.outcomes.purchase.lift.get("hr")}


def _lift_cell(lift: Estimate | None) -> Cell:
    if lift is None:
        return Cell(NO_FIGURE)
    interval = "" if lift.low is None else f"{lift.low:+.1%} to {lift.high:+.1%}"
    return Cell(f"{lift.value:+.1%}", interval, strong=lift.sign != 0)


def measured(check: ModelCheck) -> str:
    if check.measured is None:
        return "too little data"
    return f"{check.measured:+.2%}" if check.is_on_lift else f"{check.measured:.4f}"
