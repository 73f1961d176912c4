"""The `train` job."""

from pathlib import Path

from nextclick.simulator.models.bundle import Bundle
from nextclick.simulator.models.fitting import Resources, fit_bundle
from nextclick.simulator.models.named import Model, NamedModel
from nextclick.simulator.reading.reader import Source
from nextclick.simulator.replaying.options import Options, load_split
from nextclick.simulator.stored import require_vacant


def train_bundle(source: Source, model: Model, out: Path, options: Options, resources: Resources) -> Bundle:
    require_vacant(out)
    named_model = NamedModel.of(model)
    bundle = fit_bundle(load_split(source, options, [named_model]).history, named_model, resources)
    bundle.save(out)
    return bundle
