"""A run's results in the terminal."""

from pathlib import Path

import typer
from rich import box
from rich.table import Table

from nextclick.cli.terminal import print_json, stdout
from nextclick.simulator.interrupts import stop_requests
from nextclick.simulator.runs.summary import Summary
from nextclick.simulator.times import SECOND


def show_results(summary: Summary, folder: Path, as_json: bool) -> None:
    if as_json:
        print_json(summary)
        return
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("Model", overflow="fold")
    for heading in (f"HR@{summary.k}", f"MRR@{summary.k}", f"NDCG@{summary.k}", "Coverage", "Popularity", "Lists/s"):
        table.add_column(heading, justify="right", no_wrap=True)
    for name, model in sorted(summary.models.items(), key=lambda entry: -entry[1].mrr):
        figures = (model.hr, model.mrr, model.ndcg, model.coverage, model.popularity)
        rate = model.queries / model.replay_seconds if model.replay_seconds else 0
        table.add_row(name, *(f"{figure:.4f}" for figure in figures), f"{rate:,.0f}")
    stdout.print(table)
    graded = max(model.predictions for model in summary.models.values())
    if summary.partial:
        stdout.print(f"PARTIAL: stopped after {summary.replayed_clicks:,} of {summary.planned_clicks:,} clicks.")
    stdout.print(f"{graded:,} lists graded per model, {summary.cut} to {summary.end}; {summary.rules.describe()}.")
    stdout.print(f"{summary.unseen_target_share:.1%} of the targets are items that the history does not have.")
    stdout.print(f"Results are in {folder}", soft_wrap=True)


def end_run(summary: Summary, linger: int) -> None:
    """Waits `linger` milliseconds for a last scrape, unless the run was interrupted."""
    if summary.partial:
        raise typer.Exit(130)
    with stop_requests() as stop:
        stop.wait(linger / SECOND)
