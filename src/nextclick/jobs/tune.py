"""The `tune` job."""

import msgspec

from nextclick.jobs.caller import SILENT, Caller
from nextclick.options.declaration import only, with_defaults
from nextclick.options.experiments import TuneOptions
from nextclick.options.log import Options
from nextclick.simulator.events.times import parse_duration
from nextclick.simulator.experiments.tune import ParameterSearch, Tuning, tune_model
from nextclick.simulator.models.labels import split_label
from nextclick.simulator.models.named import name_models
from nextclick.simulator.reading.reader import Source
from nextclick.simulator.replaying.options import load_split


def tune_on_log(source: Source, model: str, options: TuneOptions, caller: Caller = SILENT) -> Tuning:
    options = with_defaults(TuneOptions, options)
    search = ParameterSearch(
        metric=options["metric"],
        trials=options["trials"],
        budget=None if options["budget"] is None else parse_duration(options["budget"]),
        validation_days=options["validation_days"],
        seed=options["seed"],
        max_session_clicks=options["max_session_clicks"],
    )
    resources = caller.resources(options)
    name_models([model])  # a model that cannot be fitted is refused before the log is read
    label, model = split_label(model)
    tuning = tune_model(load_split(source, only(Options, options)).history, model, search, resources)
    return tuning if label is None else msgspec.structs.replace(tuning, model=f"{label}={tuning.model}")
