"""Keeps compiled kernels on disk.

Numba's own cache notices a change only in a kernel's own file, although the constants and kernels that it imports are
compiled into it. It also raises on a damaged file, or when no folder can be written. This one takes its place.
"""

import hashlib
import os
import pickle  # noqa: TID251 (Numba's form for machine code, in the user's own cache)
import re
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parents[2]
_TOOLS = (sys.implementation.cache_tag, numba.__version__, np.__version__)
_CHECKSUM_BYTES = hashlib.sha256().digest_size

# Parsing the sources in full would slow every start.
_IMPORT = re.compile(r"^ *(?:from|import) nextclick\b([\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE)


class KernelCache:
    """One kernel's compiled forms, in a file each: a checksum, then a pickle. Numba calls the methods."""

    def __init__(self, function: Callable[..., Any]) -> None:
        sources = _digest_of_sources(Path(function.__code__.co_filename))
        self.cache_path = _folder() / f"{function.__module__}-{sources}"
        self._name = function.__name__
        self._line = function.__code__.co_firstlineno

    def wants(self, signature: tuple[Any, ...], target_context: Any) -> bool:
        """Whether this form has no file, and one could be written."""
        try:
            self.cache_path.mkdir(parents=True, exist_ok=True)
            return os.access(self.cache_path, os.W_OK) and not self._path(signature, target_context.codegen()).exists()
        except OSError:
            return False

    def load_overload(self, signature: tuple[Any, ...], target_context: Any) -> CompileResult | None:
        """None, which has Numba compile the kernel, unless its file is there and whole."""
        target_context.refresh()
        try:
            stored = self._path(signature, target_context.codegen()).read_bytes()
        except OSError:
            return None
        pickled = stored[_CHECKSUM_BYTES:]
        if stored[:_CHECKSUM_BYTES] != hashlib.sha256(pickled).digest():
            return None
        return CompileResult._rebuild(target_context, *pickle.loads(pickled))

    def save_overload(self, signature: tuple[Any, ...], compiled: CompileResult) -> None:
        """A kernel that cannot be saved still runs, and is compiled again next time."""
        if compiled.library.has_dynamic_globals:  # addresses that hold in this process alone
            return
        pickled = dumps(compiled._reduce())
        with suppress(OSError):
            _write_whole(self._path(signature, compiled.codegen), hashlib.sha256(pickled).digest() + pickled)

    def _path(self, signature: tuple[Any, ...], codegen: Any) -> Path:
        processor = codegen.magic_tuple()
        variant = repr((self._line, [str(argument) for argument in signature], processor, _TOOLS))
        return self.cache_path / f"{self._name}-{_short_digest(variant)}"


def sources_of(module: Path) -> set[Path]:
    """A module's file, and those of the nextclick modules that it imports, directly or not."""
    found = {module}
    unread = [module]
    while unread:
        new = _imported_by(unread.pop()) - found
        found |= new
        unread += new
    return found


def _folder() -> Path:
    try:
        return Path(numba.config.CACHE_DIR or user_cache_path("nextclick") / "kernels")
    except RuntimeError:  # the user has no home, so nothing is kept
        return Path(os.devnull)


@cache
def _digest_of_sources(module: Path) -> str:
    return _short_digest("".join(sorted(map(_text_of, sources_of(module)))))


@cache
def _imported_by(module: Path) -> set[Path]:
    files = []
    for dotted_name, names in _IMPORT.findall(_text_of(module)):
        path = _PACKAGE.joinpath(*dotted_name.split("."))
        if path.is_dir():
            files.append(path / "__init__.py")
            files += [path / f"{name}.py" for name in re.findall(r"\w+", names)]
        else:
            files.append(path.with_suffix(".py"))
    return {file for file in files if file.is_file()}


@cache
def _text_of(module: Path) -> str:
    return module.read_text(encoding="utf-8")


def _short_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _write_whole(path: Path, content: bytes) -> None:
    """Other processes may be reading or writing the same file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{uuid.uuid4().hex}")
    try:
        unfinished.write_bytes(content)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
