"""Settings for a process that must keep thousands of connections answered without a pause."""

import gc
import resource
from collections.abc import Iterator
from contextlib import contextmanager

_OPEN_FILES = 10_240  # the most that macOS always grants


@contextmanager
def ready_for_traffic() -> Iterator[None]:
    """Raises the limit on open files, which is often 1,024, and keeps the collector from walking every module."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < _OPEN_FILES else _OPEN_FILES, hard))
    gc.freeze()
    gc.collect()  # full collections are paced by the size of the last, and closed connections wait for one
    try:
        yield
    finally:
        gc.unfreeze()
