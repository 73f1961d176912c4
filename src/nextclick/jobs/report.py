"""The `report` job."""

import re
from collections.abc import Sequence
from pathlib import Path

from nextclick.errors import InputError
from nextclick.jobs.documents import Document
from nextclick.options.declaration import with_defaults
from nextclick.options.experiments import ReportOptions
from nextclick.simulator.endless.report import compare_state
from nextclick.simulator.reports.export import export_paths
from nextclick.simulator.reports.report_page import report_page
from nextclick.simulator.runs.comparison import Report, build_report
from nextclick.simulator.stored import is_state_folder


def report_runs(runs: Sequence[str | Path], options: ReportOptions) -> Document[Report]:
    options = with_defaults(ReportOptions, options)
    paths = export_paths(Path(options["out"]), "report") if options["out"] else []
    report = _report_on(runs, options)
    document = Document(report, report_page(report), report.table(), paths)
    document.save()
    return document


def _report_on(folders: Sequence[str | Path], options: ReportOptions) -> Report:
    terms = (options["metric"], options["baseline"], options["require"], _parse_cutoffs(options["at"]))
    if not any(map(is_state_folder, folders)):
        return build_report(folders, *terms)
    if len(folders) > 1:
        raise InputError("a state folder is reported alone: its lists cannot be paired with another run's")
    return Report(comparisons=[compare_state(Path(folders[0]), *terms)])


def _parse_cutoffs(at: str | int | Sequence[int] | None) -> list[int]:
    if at is None:
        return []
    parts = list(map(str, at)) if isinstance(at, list | tuple | range) else str(at).split(",")
    if not all(re.fullmatch(r"\s*[1-9][0-9]{0,8}\s*", part) for part in parts):
        raise InputError(f"--at takes whole numbers from 1, such as 5,10; not {at!r}")
    return sorted(set(map(int, parts)))
