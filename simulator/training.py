"""The `train` job."""

from pathlib import Path

from nextclick.simulator.bundle import Bundle
from nextclick.simulator.entrants import Entrant, Model
from nextclick.simulator.fitting import Resources, fit_bundle
from nextclick.simulator.logs.reader import Source
from nextclick.simulator.options import Options, load_split
from nextclick.simulator.stored import require_vacant


def train_bundle(source: Source, model: Model, out: Path, options: Options, resources: Resources) -> Bundle:
    require_vacant(out)
    entrant = Entrant.of(model)
    bundle = fit_bundle(load_split(source, options, [entrant]).history, entrant, resources)
    bundle.save(out)
    return bundle
