"""Pairs of items in a compact form: a record per click, rather than one per pair.

A pair run pairs one source with the items of several consecutive records of the same array. For the session A B C,
where each click is paired with the later ones:

    source  item  first  end     its pairs
    A       A     1      3       (A, B), (A, C)
    B       B     1      2       (B, C)
    C       C     1      1       none
"""

import numpy as np

from nextclick.recommenders.interface import Sessions
from nextclick.recommenders.kernels.compiler import hot_kernel, kernel
from nextclick.recommenders.kernels.updates import first_new_place

PAIR_RUN = np.dtype(
    [("source", np.int32), ("item", np.int32), ("first", np.int16), ("end", np.int16), ("times", np.int32)]
)
"""Run i pairs its `source` with the `item` of each of `runs[i + first : i + end]`. Each pair counts `times` times."""


def nearby_clicks(sessions: Sessions, first_new: int, behind: int, ahead: int, times: int) -> np.ndarray:
    """Runs that pair each click with itself, the `behind` clicks before it and the `ahead` clicks after it.

    A pair of two clicks that were both learned before is left out.
    """
    runs = room_for_runs(sessions, first_new, ahead)
    _write_nearby(*sessions, first_new, behind, ahead, times, runs)
    return runs


def room_for_runs(sessions: Sessions, first_new: int, context: int) -> np.ndarray:
    """An unfilled array with a run for each new click, and for up to `context` earlier clicks of each session."""
    return np.empty(_count_clicks(*sessions, first_new, context), PAIR_RUN)


@hot_kernel
def _count_clicks(clicks: np.ndarray, starts: np.ndarray, ends: np.ndarray, first_new: int, context: int) -> int:
    total = 0
    for session in range(len(starts)):
        new = first_new_place(clicks, starts[session], ends[session], first_new)
        total += ends[session] - max(starts[session], new - context)
    return total


@hot_kernel
def _write_nearby(
    clicks: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    first_new: int,
    behind: int,
    ahead: int,
    times: int,
    runs: np.ndarray,
) -> None:
    n = 0
    for session in range(len(starts)):
        start, end = starts[session], ends[session]
        new = first_new_place(clicks, start, end, first_new)
        for at in range(max(start, new - ahead), end):
            run = runs[n]
            run["source"] = run["item"] = clicks[at]["item"]
            run["first"] = new - at if at < new else max(start - at, -behind)
            run["end"] = min(end - at, ahead + 1)
            run["times"] = times
            n += 1


@kernel
def group_by_source(runs: np.ndarray, cursors: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorts the runs by source, with a counting sort that touches only the sources present.

    Fills `order` and returns `sources` and `bounds`.
    The runs of `sources[g]` are at `order[bounds[g] : bounds[g + 1]]`.
    `cursors` has a zero for each possible source, before and after.
    """
    sources = np.empty(min(len(runs), len(cursors)) + 1, np.int32)
    n = 0
    for run in runs:
        sources[n] = run["source"]
        n += cursors[run["source"]] == 0
        cursors[run["source"]] += 1
    bounds = np.zeros(n + 1, np.int64)
    for group, source in enumerate(sources[:n]):
        bounds[group + 1] = bounds[group] + cursors[source]
        cursors[source] = bounds[group]
    for place, run in enumerate(runs):
        order[cursors[run["source"]]] = place
        cursors[run["source"]] += 1
    for source in sources[:n]:
        cursors[source] = 0
    return sources[:n], bounds
