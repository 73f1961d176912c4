"""Starts an engine in this checkout or in one of 0.1.0, whose modules lie elsewhere. See `checkouts`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

if find_spec("nextclick.simulator.entrants"):
    from nextclick.simulator.entrants import enter as name_models
    from nextclick.simulator.fitting import Resources, start_engine
    from nextclick.simulator.options import load_split
    from nextclick.simulator.pacing import batches
    from nextclick.simulator.replay import open_run
else:
    from nextclick.simulator.models.fitting import Resources, start_engine
    from nextclick.simulator.models.named import name_models
    from nextclick.simulator.protocol.pacing import batches
    from nextclick.simulator.replaying.embedded import open_run
    from nextclick.simulator.replaying.options import load_split

__all__ = ["batches", "engine_and_run", "split_of"]


def split_of(data: str, **options: Any) -> Any:
    """`data` is a log, or a folder with train.tsv.gz and test.tsv.gz."""
    path = Path(data)
    if (path / "train.tsv.gz").exists():
        return load_split(path / "train.tsv.gz", {"test": path / "test.tsv.gz", **options})
    return load_split(path, options)


def engine_and_run(split: Any, model: str, threads: int = 1) -> tuple[Any, Any]:
    named_models = name_models([model])
    return start_engine(split.history, named_models, Resources(threads)).engine, open_run(split, named_models)
