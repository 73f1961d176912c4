"""The `reproduce` job."""

from collections.abc import Sequence

from nextclick.jobs.caller import SILENT, Caller
from nextclick.options.declaration import only, with_defaults
from nextclick.options.experiments import ReproduceOptions
from nextclick.options.log import Options
from nextclick.simulator.experiments.reproduce import Reproduction, reproduce_study
from nextclick.simulator.reading.reader import Source


def reproduce_table(
    study: str, source: Source, models: Sequence[str], options: ReproduceOptions, caller: Caller = SILENT
) -> Reproduction:
    options = with_defaults(ReproduceOptions, options)
    resources = caller.resources(options)
    return reproduce_study(
        study, source, models, only(Options, options), resources, options["dataset"], options["live"]
    )
