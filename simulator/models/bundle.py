"""A fitted model on disk: its parameters, its history, its trained weights, and any item table.

Indexes and counts are rebuilt from the history on loading. That takes about as long as reading them would, and
keeps their layout out of the format.
"""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
import safetensors.numpy

from nextclick.errors import InputError
from nextclick.recommenders.interface import Weights
from nextclick.recommenders.spec import ModelSpec
from nextclick.simulator.events.item_table import ItemTable
from nextclick.simulator.events.log import Log
from nextclick.simulator.protocol.history import History
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.stored import READ_ERRORS, FolderDraft, cause_of, file_digest, read_versioned, write_json

FORMAT_VERSION = 2
_MANIFEST_FILE = "bundle.json"
_WEIGHTS_FILE = "weights.safetensors"
_ITEM_TABLE_FILE = "item_table.parquet"
_VISITORS_FILE = "click_visitors.parquet"
_OUTCOMES_FILE = "outcomes.parquet"
_OPTIONAL_FILES = {_ITEM_TABLE_FILE, _VISITORS_FILE, _OUTCOMES_FILE}
_LOG_FILES = ("clicks.parquet", "visitors.parquet", "items.parquet")
_DATA_FILES = (*_LOG_FILES, _WEIGHTS_FILE)


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    name: str
    model: ModelSpec
    rules: Rules
    cut: int
    fitted_until: int
    history_digest: str
    fit_seconds: float
    ids_are_visitors: bool = False
    file_digests: dict[str, str] = {}
    """The SHA-256 of each other file, by name. Bundles of nextclick 0.1 have none."""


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
        with FolderDraft(path) as draft:
            tables = _log_tables(self.history.log)
            for name, table in tables.items():
                with draft.file(name) as file:
                    table.write_parquet(file, compression="lz4")
            with draft.file(_WEIGHTS_FILE) as file:
                file.write_bytes(safetensors.numpy.save(_contiguous(self.weights)))
            names = [*tables, _WEIGHTS_FILE]
            if item_table := self.history.log.item_table:
                names.append(_ITEM_TABLE_FILE)
                with draft.file(_ITEM_TABLE_FILE) as file:
                    file.write_bytes(item_table.encoded())
            with draft.file(_MANIFEST_FILE) as file:  # last, since it is what makes the folder a bundle
                write_json(file, self._manifest({name: file_digest(draft.scratch / name) for name in names}))

    @classmethod
    def load(cls, path: Path) -> "Bundle":
        manifest = read_versioned(path / _MANIFEST_FILE, Manifest, FORMAT_VERSION, "model bundle")
        try:
            _require_unchanged(path, manifest.file_digests)
            log = _read_log(path, manifest)
            weights = safetensors.numpy.load_file(path / _WEIGHTS_FILE)
        except (*READ_ERRORS, safetensors.SafetensorError) as error:
            raise InputError(f"the bundle {path} is damaged: {cause_of(error)}") from error
        if log.digest != manifest.history_digest:
            raise InputError(f"the bundle {path} is damaged: its clicks are not those that it was fitted on")
        history = History(log, manifest.cut, manifest.rules)
        return cls(manifest.name, _spec_in(manifest), history, weights, manifest.fitted_until, manifest.fit_seconds)

    def _manifest(self, file_digests: dict[str, str]) -> Manifest:
        return Manifest(
            name=self.name,
            model=self.spec,
            rules=self.history.rules,
            cut=self.history.cut,
            fitted_until=self.fitted_until,
            history_digest=self.history.log.digest,
            fit_seconds=self.fit_seconds,
            ids_are_visitors=self.history.log.ids_are_visitors,
            file_digests=file_digests,
        )


def _spec_in(manifest: Manifest) -> ModelSpec:
    """The networks in a bundle of format 1 were fitted to stay as they are, and it holds nothing to go on from."""
    spec = manifest.model
    if manifest.format_version == 1 and spec.name in ("gru4rec", "bert4rec"):
        return ModelSpec(spec.name, spec.parameters | {"online": False})
    return spec


def _require_unchanged(folder: Path, file_digests: dict[str, str]) -> None:
    for name in (*_DATA_FILES, *file_digests.keys() & _OPTIONAL_FILES):
        if not (folder / name).is_file():
            raise InputError(f"the bundle {folder} is damaged: it has no {name}")
        if file_digests and file_digest(folder / name) != file_digests.get(name):
            raise InputError(f"the bundle {folder} is damaged: {name} is not the file that {_MANIFEST_FILE} records")


def _contiguous(weights: Weights) -> Weights:
    """safetensors writes an array's memory as it lies, whatever its strides."""
    return {name: np.asarray(array, order="C") for name, array in weights.items()}


def _log_tables(log: Log) -> dict[str, pl.DataFrame]:
    """By the name of its file."""
    # In `_LOG_FILES`, a `visitor` is a session id.
    clicks = pl.DataFrame({"visitor": log.sessions, "item": log.items, "time": log.times})
    tables = dict(zip(_LOG_FILES, (clicks, log.session_ids.to_frame("id"), log.item_ids.to_frame("id")), strict=True))
    if log.visitors is not None:
        tables[_VISITORS_FILE] = log.visitors.to_frame()
    if log.outcomes is not None:
        tables[_OUTCOMES_FILE] = log.outcomes
    return tables


def _read_log(folder: Path, manifest: Manifest) -> Log:
    def optional_table(name: str) -> pl.DataFrame | None:
        return pl.read_parquet(folder / name, glob=False) if name in manifest.file_digests else None

    has_item_table = _ITEM_TABLE_FILE in manifest.file_digests
    clicks, session_ids, item_ids = (pl.read_parquet(folder / name, glob=False) for name in _LOG_FILES)
    sessions, items, times = (clicks[name].to_numpy(writable=True) for name in ("visitor", "item", "time"))
    return Log(
        sessions,
        items,
        times,
        session_ids["id"],
        item_ids["id"],
        details=optional_table(_VISITORS_FILE),
        outcomes=optional_table(_OUTCOMES_FILE),
        ids_are_visitors=manifest.ids_are_visitors,
        item_table=ItemTable.decoded((folder / _ITEM_TABLE_FILE).read_bytes()) if has_item_table else None,
    )
