"""In a report of several runs, each model's row says which run it is from and what sets that run apart."""

from collections.abc import Iterable

from msgspec import structs

from nextclick.simulator.reports.pages.blocks import Block, Cell, Table
from nextclick.simulator.runs.comparison import Comparison, Report


def with_runs_named(blocks: Iterable[Block], comparison: Comparison, report: Report) -> list[Block]:
    """The same blocks, with a detail under each of the comparison's models that heads a row."""
    descriptions = _describe_runs(report)
    if len(descriptions) == 1:
        return list(blocks)

    def named(cell: Cell) -> Cell:
        run = comparison.run_of.get(cell.text)
        return cell if run is None or cell.series is None else structs.replace(cell, detail=descriptions[run])

    return [
        structs.replace(block, rows=[list(map(named, row)) for row in block.cells])
        if isinstance(block, Table)
        else block
        for block in blocks
    ]


def _describe_runs(report: Report) -> dict[str, str]:
    """By name. Rules that all the runs share are left out."""
    rules = {name: [*run.rules.describe().split(", "), f"k = {run.k}"] for name, run in report.runs.items()}
    shared = set.intersection(*map(set, rules.values()))
    descriptions = {}
    for name, run in report.runs.items():
        marks = [rule for rule in rules[name] if rule not in shared] + ["PARTIAL"] * run.partial
        descriptions[name] = f"run {name}: {', '.join(marks)}" if marks else f"run {name}"
    return descriptions
