"""The `report` job."""

from collections.abc import Sequence
from pathlib import Path

from nextclick.jobs.documents import Document
from nextclick.options.declaration import with_defaults
from nextclick.options.experiments import ReportOptions
from nextclick.simulator.reports.export import export_paths
from nextclick.simulator.reports.report_page import report_page
from nextclick.simulator.runs.comparison import Report, build_report


def report_runs(runs: Sequence[str | Path], options: ReportOptions) -> Document[Report]:
    options = with_defaults(ReportOptions, options)
    paths = export_paths(Path(options["out"]), "report") if options["out"] else []
    report = build_report(runs, options["metric"], options["baseline"], options["require"])
    document = Document(report, report_page(report), report.table(), paths)
    document.save()
    return document
