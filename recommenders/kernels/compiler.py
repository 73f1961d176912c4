"""The decorators that compile every kernel."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba notices a change only in a kernel's own file. So a kernel calls kernels in its own file or in this folder,
# and the cache is keyed on this folder's sources.
_SHARED_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_CACHE_ROOT = Path(numba.config.CACHE_DIR or user_cache_path("nextclick") / "kernels")
_CACHE = _CACHE_ROOT / f"{zlib.crc32(_SHARED_SOURCES):08x}"


def compiled(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit` with these options, cached for the user and free of the GIL."""

    def decorate(function: Function) -> Function:
        users_cache, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_CACHE)
        try:
            return numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
        finally:
            numba.config.CACHE_DIR = users_cache

    return decorate


kernel = compiled()

hot_kernel = compiled(_nrt=False)
"""For kernels that allocate nothing. They skip reference counting, which costs an atomic operation per array."""

view_kernel = compiled(inline="always")
"""For a step of a hot kernel that returns a slice, which only an inlined function may do."""


class CompilationListener(event.Listener):
    """Calls back the first time a kernel is missing from the cache."""

    def __init__(self, announce: Callable[[], None]) -> None:
        self._announcements = [announce]
        event.register("numba:compile", self)

    def on_start(self, compilation: event.Event) -> None:
        if self._announcements and compilation.data["dispatcher"].py_func.__module__.startswith("nextclick."):
            self._announcements.pop()()

    def on_end(self, compilation: event.Event) -> None:
        pass
