"""What run folders, bundles and reports share: versioned JSON, and files that are written whole or not at all."""

import fcntl
import hashlib
import os
import shutil
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import msgspec
import polars as pl

from nextclick.errors import InputError

Document = TypeVar("Document")

State = dict[str, Any]
"""What an object needs to go on after a restart: a nest of dicts, lists, numbers, text and arrays."""

STATE_FILE = "state.json"
"""Marks the state folder of a run with no end."""
UNFINISHED = ".unfinished"
"""Starts the name of whatever is still being written."""
READ_ERRORS = (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException)
"""What reading a damaged Parquet file can raise."""


class WriteError(OSError):
    """A file could not be written, most often because the disk is full."""

    def __str__(self) -> str:
        return f"cannot write {self.filename}: {self.strerror}"


class _Versioned(msgspec.Struct):
    format_version: int


def to_json(document: object) -> str:
    return msgspec.json.format(msgspec.json.encode(document)).decode()


def write_json(path: Path, document: object) -> None:
    with whole_file(path) as unfinished:
        unfinished.write_text(to_json(document) + "\n", encoding="utf-8")


def read_versioned(path: Path, schema: type[Document], newest_version: int, kind: str) -> Document:
    if not path.is_file():
        raise InputError(f"{path.parent} is not a {kind}: it has no {path.name}")
    try:
        text = path.read_bytes()
        version = msgspec.json.decode(text, type=_Versioned).format_version
        if version > newest_version:
            raise InputError(f"{path.parent} is a {kind} of format {version}: upgrade nextclick to read it")
        return msgspec.json.decode(text, type=schema)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is damaged: {error}") from error


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cause_of(error: BaseException) -> str:
    """In one line. Polars follows its own with a query plan."""
    return getattr(error, "strerror", None) or str(error).partition("\n")[0]


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns a failure to write into an error that names `path`, whatever scratch file it happened in."""
    try:
        yield
    except (OSError, pl.exceptions.PolarsError) as error:
        raise WriteError(getattr(error, "errno", None), cause_of(error), str(path)) from error


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Gives a file to write, which then takes the place of `path`. So a reader sees all of it or nothing."""
    unfinished = path.with_name(f"{UNFINISHED}-{uuid4().hex}{path.suffix}")
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield unfinished
            unfinished.replace(path)
    finally:
        with suppress(OSError):
            unfinished.unlink()


def is_state_folder(path: object) -> bool:
    return isinstance(path, str | Path) and os.path.isfile(Path(path) / STATE_FILE)  # noqa: PTH113


def require_vacant(path: Path) -> None:
    """What a killed job left unfinished does not count."""
    if path.is_dir() and any(path.glob(f"{UNFINISHED}*")):
        os.close(_lock(path))
    _require_no_files(path)


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Makes the folder if need be, and keeps other jobs out of it until the block ends."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = _lock(folder)
    try:
        yield
    finally:
        os.close(descriptor)


class FolderDraft:
    """Claims a new or empty folder. Its files are written out of sight, and appear together or not at all.

    The folder is filled rather than renamed into place, because it may be a volume or a link.
    """

    def __init__(self, folder: Path) -> None:
        _require_no_files(folder)
        self.folder = folder
        self.scratch = folder / UNFINISHED
        """Also takes working files, which go with the draft."""
        self._is_new = not folder.exists()
        self._names: list[str] = []
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            self._unlock = weakref.finalize(self, os.close, _lock(folder))
            _require_no_files(folder)  # another job may have finished here since the first look
            remove_unfinished(folder)
            self.scratch.mkdir()

    def __enter__(self) -> "FolderDraft":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        """Publishes the files, unless the block failed."""
        try:
            if error_type is None:
                self._publish()
        finally:
            self.discard()

    @contextmanager
    def file(self, name: str) -> Iterator[Path]:
        """Gives the place to write one of the folder's files. They appear in the order in which they were written."""
        with writing(self.folder / name):
            yield self.scratch / name
        self._names.append(name)

    def discard(self) -> None:
        """Removes all that is not published, and gives up the claim."""
        if self._unlock.alive:
            shutil.rmtree(self.scratch, ignore_errors=True)
            if self._is_new:
                with suppress(OSError):  # it holds the published files
                    self.folder.rmdir()
            self._unlock()

    def _publish(self) -> None:
        try:
            for name in self._names:
                with writing(self.folder / name):
                    (self.scratch / name).rename(self.folder / name)
        except BaseException:
            for name in self._names:
                (self.folder / name).unlink(missing_ok=True)
            raise


def _require_no_files(path: Path) -> None:
    if not path.exists():
        return
    if not path.is_dir():
        raise InputError(f"{path} is a file: give --out a new or empty folder")
    if any(not entry.name.startswith(UNFINISHED) for entry in path.iterdir()):
        held = "another run" if (path / "summary.json").exists() else "other files"
        raise InputError(f"{path} already holds {held}: give --out a new or empty folder")


def _lock(folder: Path) -> int:
    return lock_folder(folder, InputError(f"another job is writing to {folder}: give --out a new or empty folder"))


def lock_folder(folder: Path, if_held: InputError) -> int:
    """Gives a descriptor that holds the folder until it is closed, or until the process ends, however that happens."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise if_held from None
    except OSError:
        pass  # some network file systems have no locks, which is no reason to refuse the job
    return descriptor


def remove_unfinished(folder: Path) -> None:
    for leftover in folder.glob(f"{UNFINISHED}*"):
        if leftover.is_dir():
            shutil.rmtree(leftover)
        else:
            leftover.unlink()
