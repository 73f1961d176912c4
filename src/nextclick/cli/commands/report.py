from pathlib import Path
from typing import Annotated

from typer import Argument

from nextclick.cli.options import AsJson, DecidingMetric, Documents
from nextclick.cli.terminal import print_json, show_lines


def report(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders, as replay writes them.")],
    out: Documents = None,
    metric: DecidingMetric = "mrr",
    as_json: AsJson = False,
) -> None:
    """Compare the models of one or more runs, and write the report as HTML, Markdown, CSV and LaTeX."""
    from nextclick.cli.results import show_blocks
    from nextclick.simulator.replaying.run import new_run_folder
    from nextclick.simulator.reports.export import export, export_paths
    from nextclick.simulator.reports.report_page import comparison_scope, decision_blocks, report_page
    from nextclick.simulator.runs.comparison import build_report

    paths = export_paths(out or new_run_folder("reports"), "report")
    result = build_report(runs, metric)
    page = report_page(result)
    try:
        export(paths, page, result.table())
    finally:  # the figures are shown even if they cannot be saved
        if as_json:
            print_json(result)
        else:
            show_lines(*page.notes)
            for comparison in result.comparisons:
                show_lines("", f"{', '.join(comparison.runs)}: {comparison_scope(comparison)}")
                show_blocks(decision_blocks(comparison))
    if not as_json:
        show_lines("", *(f"Wrote {path}" for path in paths))
