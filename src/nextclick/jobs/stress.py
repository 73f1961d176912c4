"""The `stress` job."""

from pathlib import Path

from nextclick.jobs.caller import SILENT, Caller
from nextclick.options.declaration import only, with_defaults
from nextclick.options.log import Options
from nextclick.options.stress import StressOptions
from nextclick.simulator.reading.reader import Source
from nextclick.streams.load.options import Load, Target
from nextclick.streams.load.results.trial import StressResult
from nextclick.streams.load.stress import stress_test


def stress_target(
    source: Source, target: Target, load: Load, options: StressOptions, caller: Caller = SILENT
) -> StressResult:
    options = with_defaults(StressOptions, options)
    folder = Path(options["out"]) if options["out"] else None
    resources = caller.resources(options)
    return stress_test(
        source,
        target,
        load,
        options["require"],
        only(Options, options),
        resources,
        folder,
        caller.announce,
        caller.command,
    )
