"""Targets that no list was allowed to hold."""

import numpy as np

from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.simulator.engine.catalogue import is_available


@hot_kernel
def count_unavailable_targets(
    clicks: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    scored: np.ndarray,
    first_seq: int,
    grades_reloads: bool,
    rows: np.ndarray,
    bounds: np.ndarray,
    flips: np.ndarray,
) -> int:
    """How many of these prefixes end in a click that grades a list, on an item that was unavailable for that list.

    Like reloads they are counted for every session, so that each worker of a run has the same count.
    """
    count = 0
    for i, end in enumerate(ends):
        if scored[i] and end - starts[i] > 1 and clicks[end - 2]["seq"] >= first_seq:
            asked = clicks[end - 2]
            target = clicks[end - 1]["item"]
            is_graded = grades_reloads or target != asked["item"]
            count += is_graded and not is_available(rows, bounds, flips, target, asked["time"])
    return count
