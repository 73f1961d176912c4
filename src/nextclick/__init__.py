"""Replay a click log as live traffic and measure session-based recommenders."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nextclick import forks

forks.watch_forks()

if TYPE_CHECKING:
    from nextclick.api import *  # noqa: F403
else:
    # The API loads on first use, so that the command line starts without NumPy, Polars and Numba.
    def __getattr__(name: str) -> Any:
        if name == "__all__" or name in __dir__():
            return getattr(import_module("nextclick.api"), name)
        raise AttributeError(f"module 'nextclick' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return import_module("nextclick.api").__all__
