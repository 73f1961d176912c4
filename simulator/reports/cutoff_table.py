"""The tables of `report --at`."""

from nextclick.simulator.reports.leaderboard import estimate_cell
from nextclick.simulator.reports.pages.blocks import Cell, Table
from nextclick.simulator.runs.comparison import Comparison


def cutoff_tables(comparison: Comparison) -> list[Table]:
    """One for each shorter cutoff that was asked for, with the highest of each metric in bold."""
    models = comparison.cutoffs
    by_cutoff: dict[str, list[str]] = {}
    for key in next(iter(models.values()), {}):
        by_cutoff.setdefault(key.partition("@")[2], []).append(key)

    def cell(name: str, key: str) -> Cell:
        highest = max(figures[key].value for figures in models.values())
        return estimate_cell(models[name][key], strong=0 < models[name][key].value == highest)

    return [
        Table(
            f"The top {cutoff} of each list",
            ["Model", *(key.upper() for key in keys)],
            [[Cell(name, series=style), *(cell(name, key) for key in keys)] for style, name in enumerate(models)],
        )
        for cutoff, keys in by_cutoff.items()
    ]
