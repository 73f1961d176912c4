"""What is known of a run before its first click."""

import platform
from importlib.metadata import version

import msgspec

from nextclick.simulator.events.item_table import ItemTableCard
from nextclick.simulator.protocol.groups import GroupNames
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Split


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    """Times are in milliseconds."""

    rules: Rules
    cut: int
    start: int
    """The time of the first replayed click."""
    end: int
    """The time of the last replayed click."""
    first_seq: int
    """The `seq` of the first replayed click, which is also the number of clicks in the history."""
    clicks: int
    """How many are to be replayed."""
    log_digest: str
    outcomes: int = 0
    """How many carts and purchases come with them."""
    groups: GroupNames = {}
    """The breakdowns that the log allows, besides that by day."""
    item_table: ItemTableCard | None = None
    notes: tuple[str, ...] = ()
    command: str = ""
    """A command line that repeats the run."""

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
            outcomes=split.n_outcomes,
            groups=split.groups.names,
            item_table=split.log.item_table.card if split.log.item_table else None,
            notes=split.log.notes,
            command=command,
        )


def versions() -> dict[str, str]:
    packages = ("nextclick", "numpy", "numba", "polars", "torch")
    return {"python": platform.python_version()} | {package: version(package) for package in packages}
