"""Compiles a large kernel in a second process, so that on a first run this one can compile the others meanwhile."""

import gc
import os
import pickle  # noqa: TID251 (Numba's types, on their way to our own child)
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any

import numba


class CompilesAhead(ABC):
    """A recommender with one kernel that takes seconds to compile."""

    @abstractmethod
    def largest_kernel(self) -> tuple[Any, tuple[Any, ...]]:
        """The kernel, and arguments of the types that it will get. This is asked before the model is fitted."""


@contextmanager
def compiled_ahead(kernel: Any, arguments: tuple[Any, ...]) -> Iterator[bool]:
    """Gives whether a process had to be started. It hands its work over through the cache, and ends with the block.

    The first call of the kernel waits for that process. If it has failed, the kernel is compiled here as usual.
    """
    signature = tuple(map(kernel.typeof_pyval, arguments))
    if kernel.compiled_by or signature in kernel.overloads or not kernel.cache.wants(signature, kernel.targetctx):
        yield False
        return
    order = pickle.dumps((f"{kernel.__module__}:{kernel.__name__}", signature)).hex()
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "NUMBA_CACHE_DIR": str(numba.config.CACHE_DIR)}
    nowhere = subprocess.DEVNULL
    try:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, order],
            env=environment,
            stdin=nowhere,
            stdout=nowhere,
            stderr=nowhere,
        )
    except OSError:
        yield False
        return
    kernel.compiled_by = process
    try:
        yield True
    finally:
        process.kill()
        process.wait()
        kernel.compiled_by = None


if __name__ == "__main__":
    gc.disable()
    sys.modules["scipy.linalg"] = None  # type: ignore[assignment]  # Numba would load it, for BLAS that no kernel calls
    name, signature = pickle.loads(bytes.fromhex(sys.argv[1]))
    resolve_name(name).compile(signature)
    os._exit(0)  # the other process is waiting, and taking the interpreter apart would add to that
