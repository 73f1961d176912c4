"""Results in the terminal."""

import sys
from collections.abc import Iterable
from pathlib import Path

import rich.table
from rich.text import Text

from nextclick.cli.terminal import announce, print_json, show_lines, stdout, table_of
from nextclick.errors import EXIT_INTERRUPTED, EXIT_REQUIREMENT_NOT_MET
from nextclick.simulator.events.times import SECOND
from nextclick.simulator.interrupts import stop_requests
from nextclick.simulator.protocol.groups import BY_DAY
from nextclick.simulator.replaying.folder import REPORT_FILE
from nextclick.simulator.reports.baseline_tables import lift_tables, measured, requirement_tables
from nextclick.simulator.reports.leaderboard import grading_notes, leaderboard, partial_notes, verdict_callout
from nextclick.simulator.reports.outcome_tables import breakdown_tables, outcome_tables
from nextclick.simulator.reports.pages.blocks import Block, Callout, Cell, Table
from nextclick.simulator.reports.report_page import scope
from nextclick.simulator.runs.summary import Summary
from nextclick.simulator.scoring.breakdowns import Group
from nextclick.simulator.scoring.requirements import ModelCheck
from nextclick.simulator.scoring.verdict import Verdict

_MOST_DAYS = 7


def show_results(summary: Summary, folder: Path, as_json: bool) -> None:
    show_summary(summary, as_json)
    if not as_json:
        show_lines("", f"Results are in {folder}; open {folder / REPORT_FILE}")


def show_summary(summary: Summary, as_json: bool) -> None:
    if as_json:
        print_json(summary)
        announce_unmet(summary.requirements)
        return
    verdict = summary.verdict
    if verdict.baseline:
        show_blocks([verdict_callout(verdict), *lift_tables(summary.models, summary.k, verdict)])
    show_blocks([leaderboard(summary.models, summary.k, verdict.metric)])
    show_lines(
        *partial_notes(summary),
        scope(summary),
        f"Rules: {summary.describe_rules()}.",
        *grading_notes(summary),
        f"{summary.unseen_target_share:.1%} of the targets are items that the history does not have.",
    )
    outcomes = {name: model.outcomes for name, model in summary.models.items()}
    show_blocks(outcome_tables(outcomes, summary.k, verdict))
    show_breakdowns(summary.breakdowns, summary.k, verdict)
    if not verdict.baseline and (len(summary.models) > 1 or verdict.reasons):
        show_blocks([verdict_callout(verdict)])
        if len(summary.models) > 1 and any(model.origin != "model" for model in summary.models.values()):
            show_lines("For the lift over your own system, name it with --baseline, here or in nextclick report.")
    show_blocks(requirement_tables(summary.requirements))


def announce_unmet(checks: Iterable[ModelCheck]) -> None:
    """With --json, this is what explains exit code 1 to a person."""
    for check in checks:
        if not check.met:
            announce(f"{check.model} does not meet {check.requirement}: {measured(check)}")


def show_breakdowns(groups: list[Group], k: int, verdict: Verdict) -> None:
    """The days of a long run would push the rest off the screen, so they are left to the report."""
    n_days = sum(group.breakdown == BY_DAY for group in groups)
    shown = [group for group in groups if group.breakdown != BY_DAY or n_days <= _MOST_DAYS]
    show_blocks(breakdown_tables(shown, k, verdict))


def show_blocks(blocks: Iterable[Block]) -> None:
    """The tables and callouts among them."""
    for block in blocks:
        if isinstance(block, Table):
            stdout.print(Text(f"\n{block.title}", "bold"), _rich_table(block))
            if block.note:
                stdout.print(block.note, style="dim", soft_wrap=True)
        elif isinstance(block, Callout):
            stdout.print(f"\n{block.headline}", style="bold", soft_wrap=True)
            show_lines(*block.sentences)


def end_run(summary: Summary, linger: int | None) -> None:
    """Waits `linger` milliseconds for a last scrape, or with None until Ctrl-C, unless the run was interrupted."""
    if summary.partial:
        sys.exit(EXIT_INTERRUPTED)
    with stop_requests() as stop:
        if linger is None:
            announce("The dashboard stays up until you press Ctrl-C.")
        stop.wait(None if linger is None else linger / SECOND)
    if not summary.passed:
        sys.exit(EXIT_REQUIREMENT_NOT_MET)


def _rich_table(block: Table) -> rich.table.Table:
    table = table_of(*block.headings)
    table.show_edge = False
    table.collapse_padding = True
    for column in table.columns[: block.label_columns]:
        column.justify = "left"
    for row in block.cells:
        table.add_row(*map(_rich_cell, row))
    return table


def _rich_cell(cell: Cell) -> Text:
    return Text.assemble((cell.text, "bold" if cell.strong else ""), (cell.detail and f"\n{cell.detail}", "dim"))
