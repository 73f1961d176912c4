"""The state folder of a run with no end. One process at a time holds it, and `report` may read it meanwhile."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from pathlib import Path
from time import monotonic
from typing import Self

import msgspec
import numpy as np

from nextclick.errors import InputError
from nextclick.simulator.endless.files import read_state, write_state
from nextclick.simulator.endless.totals import EndlessTotals, Figures
from nextclick.simulator.stored import (
    STATE_FILE,
    UNFINISHED,
    lock_folder,
    read_versioned,
    remove_unfinished,
    write_json,
    writing,
)

FORMAT_VERSION = 1
FIGURES_FILE = "figures.npz"
_PUBLISH_SECONDS = 1.0


class StateTakenError(InputError):
    """The folder is in use, or holds something else."""


class StateManifest(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    command: str
    """The one that keeps its state here."""
    log_digest: str
    """Of the history that the run started from."""


class StateFolder:
    """Holds the folder until it is closed, or until the process ends, however that happens."""

    def __init__(self, path: Path, command: str, log_digest: str, is_related: Callable[[Path], bool] | None = None):
        """A folder that started from another history is refused, unless `is_related` finds it to be of the same log."""
        self.path = path
        self._thread = ThreadPoolExecutor(1, "nextclick-figures")
        self._publishing: Future[None] | None = None
        self._published_at = -_PUBLISH_SECONDS
        self._published_changes = -1
        if path.exists() and not path.is_dir():
            raise _taken(path, "is a file")
        with writing(path):
            path.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds what visitors clicked
            self._lock = lock_folder(path, _taken(path, "is in use by another process"))
        try:
            self._require_ours(command, log_digest, is_related)
            remove_unfinished(path)
            write_json(path / STATE_FILE, StateManifest(command=command, log_digest=log_digest))
        except BaseException:
            os.close(self._lock)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def publish(self, totals: EndlessTotals, now: bool = False) -> None:
        """Writes what `report` reads, on another thread, and at most once a second unless `now`.

        It raises the error of an earlier write that failed.
        """
        is_busy = self._publishing is not None and not self._publishing.done()
        is_early = monotonic() - self._published_at < _PUBLISH_SECONDS
        if not now and (is_busy or is_early or totals.n_changes == self._published_changes):
            return
        self._finish_publishing()
        self._published_at = monotonic()
        self._published_changes = totals.n_changes
        self._publishing = self._thread.submit(write_state, self.path / FIGURES_FILE, totals.figures(), compress=True)

    def close(self) -> None:
        self._thread.shutdown()
        os.close(self._lock)
        self._finish_publishing()

    def _finish_publishing(self) -> None:
        publishing = self._publishing
        self._publishing = None
        if publishing:
            publishing.result()

    def _require_ours(self, command: str, log_digest: str, is_related: Callable[[Path], bool] | None) -> None:
        path = self.path
        if not (path / STATE_FILE).exists():
            # A volume of its own has a `lost+found`.
            if any(not entry.name.startswith((UNFINISHED, "lost+found")) for entry in path.iterdir()):
                raise _taken(path, "holds other files")
            return
        manifest = read_manifest(path)
        if manifest.command != command:
            raise _taken(path, f"belongs to nextclick {manifest.command}")
        if manifest.log_digest != log_digest and not (is_related and is_related(path)):
            raise _taken(path, "belongs to another log")


def claim_default_folder(name: str, claim: Callable[[Path], StateFolder]) -> StateFolder:
    """The first of `state/NAME`, `state/NAME-2` and so on that `claim` does not find taken.

    Where the current folder cannot be written, they lie in the user's folder for the state of programs.
    """
    parent = Path("state")
    if not (os.access(parent, os.W_OK | os.X_OK) if parent.exists() else os.access(".", os.W_OK)):
        parent = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "nextclick"
    numbers = count(2)
    path = parent / name
    while True:
        try:
            return claim(path)
        except StateTakenError:
            path = parent / f"{name}-{next(numbers)}"


def read_manifest(folder: Path) -> StateManifest:
    return read_versioned(folder / STATE_FILE, StateManifest, FORMAT_VERSION, "state folder")


def read_figures(folder: Path) -> Figures:
    read_manifest(folder)
    path = folder / FIGURES_FILE
    if not path.exists():
        raise InputError(f"the run in {folder} has no figures yet: it is still starting")
    try:
        return msgspec.convert(read_state(path), Figures, dec_hook=lambda _, array: np.asarray(array))
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is damaged: {error}") from error


def _taken(path: Path, problem: str) -> StateTakenError:
    return StateTakenError(f"the state folder {path} {problem}: give --state another")
