"""Two logs as one."""

import numpy as np
import polars as pl

from nextclick.simulator.events.log import Log
from nextclick.simulator.events.numbering import number_ids


def merge_logs(first: Log, second: Log) -> tuple[Log, np.ndarray]:
    """All clicks in time order, `first` winning ties, and a mask of those that came from `second`."""
    sessions, session_ids = _append(first.sessions, first.session_ids, second.sessions, second.session_ids)
    items, item_ids = _append(first.items, first.item_ids, second.items, second.item_ids)
    times = np.concatenate([first.times, second.times])
    order = np.argsort(times, kind="stable")
    notes = tuple(dict.fromkeys(first.notes + second.notes))
    merged = Log(
        sessions,
        items,
        times,
        session_ids,
        item_ids,
        notes,
        _details(first, second),
        _outcomes(first, second),
        first.ids_are_visitors or second.ids_are_visitors,
        second.item_table or first.item_table,
        first.skipped,
    )
    return merged.take(order), order >= len(first)


def _details(*logs: Log) -> pl.DataFrame | None:
    """Null for the clicks of a log that lacks a column."""
    given = [log.details for log in logs if log.details is not None]
    if not given:
        return None
    parts = [given[0].clear(len(log)) if log.details is None else log.details for log in logs]
    return pl.concat(parts, how="diagonal_relaxed")


def _outcomes(*logs: Log) -> pl.DataFrame | None:
    given = [log.outcomes for log in logs if log.outcomes is not None]
    return pl.concat(given, how="diagonal").sort("time", maintain_order=True) if given else None


def _append(
    numbers: np.ndarray, ids: pl.Series, more_numbers: np.ndarray, more_ids: pl.Series
) -> tuple[np.ndarray, pl.Series]:
    """Both columns end to end under one numbering. Only the distinct ids are compared as text."""
    shared, all_ids = number_ids(pl.concat([ids, more_ids]))
    return np.concatenate([numbers, shared[len(ids) :][more_numbers]]), all_ids
