"""Clicks on the item that their session has just clicked."""

import numpy as np

from nextclick.simulator.events.log import Log
from nextclick.simulator.events.merge import merge_logs
from nextclick.simulator.events.numbering import stable_order


def find_repeats(log: Log, gap: int | None) -> np.ndarray:
    """A mask. After a pause longer than `gap` the same item starts a new session, and is no repeat."""
    order = stable_order(log.sessions)
    repeated = (np.diff(log.sessions[order]) == 0) & (np.diff(log.items[order]) == 0)
    if gap is not None:
        repeated &= np.diff(log.times[order]) <= gap
    repeats = np.zeros(len(log), bool)
    repeats[order[1:]] = repeated
    return repeats


def collapse_between(first: Log, second: Log, gap: int | None) -> tuple[Log, Log]:
    """Drops the repeats that show only when two logs are merged."""
    merged, from_second = merge_logs(first, second)
    kept = ~find_repeats(merged, gap)
    return first.take(kept[~from_second]), second.take(kept[from_second])
