"""A forked child inherits Polars' thread pool without its threads, and would wait for them for ever."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

from nextclick.errors import InputError

Parameters = ParamSpec("Parameters")
Outcome = TypeVar("Outcome")

_POOL_THREAD = "polars-0"

_parent_had_pool = False
_pool_is_lost = False


def watch_forks() -> None:
    os.register_at_fork(before=_look_for_pool, after_in_child=_note_loss)


def refused_after_fork(job: Callable[Parameters, Outcome]) -> Callable[Parameters, Outcome]:
    @wraps(job)
    def checked(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Outcome:
        if _pool_is_lost:
            raise InputError(
                "nextclick cannot run in a process that was forked after Polars had been used: "
                'start the process with multiprocessing.get_context("spawn")'
            )
        return job(*arguments, **keywords)

    return checked


def _look_for_pool() -> None:
    """A parent that has only imported Polars has no pool yet, and its children work."""
    global _parent_had_pool
    if "polars" in sys.modules:
        for name in Path("/proc/self/task").glob("*/comm"):
            with suppress(OSError):  # the thread has just ended
                _parent_had_pool |= name.read_text().strip() == _POOL_THREAD


def _note_loss() -> None:
    global _pool_is_lost
    _pool_is_lost = _parent_had_pool
