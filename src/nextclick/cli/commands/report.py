import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from nextclick.cli.options import AsJson
from nextclick.cli.terminal import show_lines
from nextclick.errors import EXIT_REQUIREMENT_NOT_MET
from nextclick.options.experiments import ReportOptions

if TYPE_CHECKING:
    from nextclick.jobs.documents import Document
    from nextclick.simulator.runs.comparison import Report

Runs = Annotated[list[Path], Argument(metavar="RUN...", help="Run folders, as replay writes them.")]


def report(runs: Runs, options: ReportOptions, as_json: AsJson = False) -> None:
    """Compare the models of one or more runs, and write the report as HTML, Markdown, CSV and LaTeX."""
    from nextclick.cli.documents import run_and_show
    from nextclick.cli.results import announce_unmet
    from nextclick.jobs.report import report_runs
    from nextclick.simulator.replaying.run import new_run_folder

    options["out"] = options["out"] or new_run_folder("reports")
    document = run_and_show(lambda caller: report_runs(runs, options), _show, as_json)
    if not options["require"]:  # a run's stored requirements are shown, and are no gate here
        return
    checks = [check for comparison in document.figures.comparisons for check in comparison.requirements]
    if as_json:
        announce_unmet(checks)
    if not all(check.met for check in checks):
        sys.exit(EXIT_REQUIREMENT_NOT_MET)


def _show(document: "Document[Report]") -> None:
    from nextclick.cli.results import show_blocks, show_breakdowns
    from nextclick.simulator.reports.report_page import comparison_scope, decision_blocks
    from nextclick.simulator.reports.run_labels import with_runs_named

    page = document.page
    if not page.opening:
        show_lines(*page.notes)
    for comparison in document.figures.comparisons:
        show_lines("", f"{', '.join(comparison.runs)}: {comparison_scope(comparison)}")
        show_blocks(with_runs_named(decision_blocks(comparison), comparison, document.figures))
        show_breakdowns(comparison.groups, comparison.k, comparison.verdict)
    if page.opening:
        show_lines("", *page.notes)
