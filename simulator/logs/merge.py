"""Two logs as one."""

import numpy as np
import polars as pl

from nextclick.simulator.logs.log import Log
from nextclick.simulator.logs.numbering import number_ids


def merge_logs(first: Log, second: Log) -> tuple[Log, np.ndarray]:
    """All clicks in time order, `first` winning ties, and a mask of those that came from `second`."""
    visitors, visitor_ids = _append(first.visitors, first.visitor_ids, second.visitors, second.visitor_ids)
    items, item_ids = _append(first.items, first.item_ids, second.items, second.item_ids)
    times = np.concatenate([first.times, second.times])
    order = np.argsort(times, kind="stable")
    notes = tuple(dict.fromkeys(first.notes + second.notes))
    return Log(visitors, items, times, visitor_ids, item_ids, notes).take(order), order >= len(first)


def _append(
    numbers: np.ndarray, ids: pl.Series, more_numbers: np.ndarray, more_ids: pl.Series
) -> tuple[np.ndarray, pl.Series]:
    """Both columns end to end under one numbering. Only the distinct ids are compared as text."""
    shared, all_ids = number_ids(pl.concat([ids, more_ids]))
    return np.concatenate([numbers, shared[len(ids) :][more_numbers]]), all_ids
