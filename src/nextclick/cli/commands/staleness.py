from typing import TYPE_CHECKING

from nextclick.cli.options import AsJson, LogPath, Models
from nextclick.cli.terminal import show_lines
from nextclick.options.experiments import StalenessOptions

if TYPE_CHECKING:
    from nextclick.jobs.documents import Document
    from nextclick.simulator.runs.staleness import Staleness


def staleness(log: LogPath, models: Models, options: StalenessOptions, as_json: AsJson = False) -> None:
    """Grade models of several ages, and live ones, on the same clicks, and say how often to retrain."""
    from nextclick.cli.documents import run_and_show
    from nextclick.jobs.staleness import report_staleness
    from nextclick.simulator.replaying.run import new_run_folder

    options["out"] = options["out"] or new_run_folder("reports")
    run_and_show(lambda caller: report_staleness(log, models, options, caller), _show, as_json)


def _show(document: "Document[Staleness]") -> None:
    from nextclick.cli.results import show_blocks
    from nextclick.simulator.reports.staleness_page import advice, age_table, interval_table

    show_lines(*document.page.notes, document.page.subtitle)
    show_blocks([age_table(document.figures), interval_table(document.figures), advice(document.figures)])
