"""The `train` job."""

from pathlib import Path

from nextclick.jobs.caller import SILENT, Caller
from nextclick.options.declaration import only, with_defaults
from nextclick.options.log import Options
from nextclick.options.replays import TrainOptions
from nextclick.simulator.models.bundle import Bundle
from nextclick.simulator.models.fitting import fit_bundle
from nextclick.simulator.models.named import Model, name_models
from nextclick.simulator.reading.reader import Source
from nextclick.simulator.replaying.options import load_split
from nextclick.simulator.stored import require_vacant


def train_bundle(source: Source, model: Model, out: Path, options: TrainOptions, caller: Caller = SILENT) -> Bundle:
    options = with_defaults(TrainOptions, options)
    resources = caller.resources(options)
    require_vacant(out)
    (named,) = name_models([model])
    history = load_split(source, only(Options, options), [named]).history
    bundle = fit_bundle(history, named, resources)
    bundle.save(out)
    for note in history.log.notes:
        caller.announce(note)
    return bundle
