"""What is known of a run before its first click."""

import platform
from importlib.metadata import version

import msgspec
import numpy as np

from nextclick.simulator.history import History
from nextclick.simulator.rules import Rules
from nextclick.simulator.split import Split


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    """Times are in milliseconds."""

    rules: Rules
    cut: int
    start: int
    """The time of the first replayed click."""
    end: int
    """And of the last."""
    first_seq: int
    """Also the number of clicks in the history."""
    clicks: int
    """How many are to be replayed."""
    log_digest: str
    notes: tuple[str, ...] = ()
    command: str = ""
    """What repeats the run."""

    @classmethod
    def of(cls, split: Split, command: str = "") -> "Plan":
        return cls(
            rules=split.rules,
            cut=split.cut,
            start=int(split.log.times[split.first_seq]),
            end=int(split.log.times[-1]),
            first_seq=split.first_seq,
            clicks=split.size,
            log_digest=split.log.digest,
            notes=split.log.notes,
            command=command,
        )


class Catalogue:
    """The items so far: the user's ids, and the clicks that each had before the cut."""

    def __init__(self, ids: list[str], history_clicks: np.ndarray) -> None:
        self.ids = ids
        """Whoever feeds the run extends this before it reports a step that holds new items."""
        self.history_clicks = history_clicks
        """int64, one per item in the history."""

    @classmethod
    def of(cls, history: History, ids: list[str]) -> "Catalogue":
        return cls(ids, np.bincount(history.log.items))


def versions() -> dict[str, str]:
    packages = ("nextclick", "numpy", "numba", "polars", "torch")
    return {"python": platform.python_version()} | {package: version(package) for package in packages}
