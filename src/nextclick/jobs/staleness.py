"""The `staleness` job."""

from pathlib import Path

from nextclick.jobs.caller import SILENT, Caller
from nextclick.jobs.documents import Document
from nextclick.options.declaration import only, with_defaults
from nextclick.options.experiments import StalenessOptions
from nextclick.options.log import Options
from nextclick.simulator.experiments.staleness import measure_staleness
from nextclick.simulator.models.named import Models
from nextclick.simulator.reading.reader import Source
from nextclick.simulator.reports.export import export_paths
from nextclick.simulator.reports.staleness_page import staleness_page
from nextclick.simulator.runs.staleness import Staleness


def report_staleness(
    source: Source, models: Models, options: StalenessOptions, caller: Caller = SILENT
) -> Document[Staleness]:
    options = with_defaults(StalenessOptions, options)
    paths = export_paths(Path(options["out"]), "staleness") if options["out"] else []
    staleness = measure_staleness(
        source,
        models,
        only(Options, options),
        caller.resources(options),
        options["ages"],
        options["max_loss"],
        options["metric"],
        caller.command,
    )
    document = Document(staleness, staleness_page(staleness), staleness.table(), paths)
    document.save()
    return document
