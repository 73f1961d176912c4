"""A fitted model on disk: its parameters, its history and its trained weights.

Indexes and counts are rebuilt from the history on loading. That takes about as long as reading them would, and
keeps their layout out of the format.
"""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import polars as pl
import safetensors.numpy

from nextclick.errors import InputError
from nextclick.recommenders.interface import Weights
from nextclick.recommenders.spec import ModelSpec
from nextclick.simulator.history import History
from nextclick.simulator.logs.log import Log
from nextclick.simulator.rules import Rules
from nextclick.simulator.stored import read_versioned, require_vacant, write_json

FORMAT_VERSION = 1


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    name: str
    model: ModelSpec
    rules: Rules
    cut: int
    fitted_until: int
    history_digest: str
    fit_seconds: float


@dataclass(frozen=True)
class Bundle:
    name: str
    """The MODEL as typed."""
    spec: ModelSpec
    history: History
    weights: Weights
    fitted_until: int
    """The cut that the weights were trained at, which is earlier than the history's for a stale model."""
    fit_seconds: float

    def save(self, path: Path) -> None:
        """All or nothing, and never over existing files."""
        require_vacant(path)
        history = self.history
        manifest = Manifest(
            name=self.name,
            model=self.spec,
            rules=history.rules,
            cut=history.cut,
            fitted_until=self.fitted_until,
            history_digest=history.log.digest,
            fit_seconds=self.fit_seconds,
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent, prefix=".unfinished-") as scratch:
            (folder := Path(scratch) / "bundle").mkdir()
            write_json(folder / "bundle.json", manifest)
            for name, table in _tables(history.log).items():
                table.write_parquet(folder / f"{name}.parquet", compression="lz4")
            (folder / "weights.safetensors").write_bytes(safetensors.numpy.save(_contiguous(self.weights)))
            folder.rename(path)

    @classmethod
    def load(cls, path: Path) -> "Bundle":
        manifest = read_versioned(path / "bundle.json", Manifest, FORMAT_VERSION, "model bundle")
        try:
            clicks, visitors, items = (
                pl.read_parquet(path / f"{name}.parquet", glob=False) for name in ("clicks", "visitors", "items")
            )
            columns = (clicks[name].to_numpy(writable=True) for name in ("visitor", "item", "time"))
            log = Log(next(columns), next(columns), next(columns), visitors["id"], items["id"])
            weights = safetensors.numpy.load_file(path / "weights.safetensors")
        except (OSError, pl.exceptions.PolarsError, safetensors.SafetensorError) as error:
            raise InputError(f"the bundle {path} is damaged: {error}") from error
        if log.digest != manifest.history_digest:
            raise InputError(f"the bundle {path} is damaged: its clicks are not those that it was fitted on")
        history = History(log, manifest.cut, manifest.rules)
        return cls(manifest.name, manifest.model, history, weights, manifest.fitted_until, manifest.fit_seconds)


def _contiguous(weights: Weights) -> Weights:
    """safetensors writes an array's memory as it lies, whatever its strides."""
    return {name: array if array.flags.c_contiguous else array.copy() for name, array in weights.items()}


def _tables(log: Log) -> dict[str, pl.DataFrame]:
    return {
        "clicks": pl.DataFrame({"visitor": log.visitors, "item": log.items, "time": log.times}),
        "visitors": log.visitor_ids.to_frame("id"),
        "items": log.item_ids.to_frame("id"),
    }
