"""A log's later part as a stream of event batches."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from nextclick.simulator.events.batch import COLUMNS, NO_VISITOR, Events
from nextclick.simulator.events.log import Log


class LogStream:
    """The clicks from `first_seq` on. Each comes with the outcomes between it and the next."""

    def __init__(self, log: Log, first_seq: int, scored: np.ndarray, groups: np.ndarray | None = None) -> None:
        """`scored` and `groups` have a place for each of those clicks."""
        self._log = log
        self._first_seq = first_seq
        self._scored = scored
        self._groups = groups
        n_earlier = int(log.items[:first_seq].max(initial=-1)) + 1
        # The distinct items before each click, and after the last.
        self._n_items = np.maximum.accumulate(np.append(n_earlier, log.items[first_seq:] + 1))

    def events(self, start: int, end: int) -> Events:
        """The clicks with `seq` in [start, end), and their outcomes."""
        clicks = self._clicks(start, min(end, len(self._log)))
        if self._outcomes is None:
            return clicks
        first, last = np.searchsorted(self._outcomes["after"].to_numpy(), [start, end])
        return _interleaved(clicks, self._outcomes[first:last]) if last > first else clicks

    @property
    def n_outcomes(self) -> int:
        return 0 if self._outcomes is None else len(self._outcomes)

    def _clicks(self, start: int, end: int) -> Events:
        log = self._log
        rows = slice(start - self._first_seq, end - self._first_seq)
        n_before, n_after = self._n_items[rows.start], self._n_items[rows.stop]
        distinct, places = np.unique(log.sessions[start:end], return_inverse=True)  # each id is made and hashed once
        visitors = None
        if log.visitors is not None:
            visitors = log.visitors[start:end].cast(pl.String).fill_null(NO_VISITOR).to_list()
        return Events(
            first_seq=start,
            sessions=log.session_ids.gather(distinct).to_numpy()[places].tolist(),
            items=log.items[start:end],
            times=log.times[start:end],
            scored=self._scored[rows],
            new_item_ids=log.item_ids[n_before:n_after].to_list() if n_after > n_before else [],
            visitors=visitors,
            groups=None if self._groups is None else self._groups[rows],
        )

    @cached_property
    def _outcomes(self) -> pl.DataFrame | None:
        """Those on an item that has been clicked by then, with its number, and the `seq` that each comes `after`."""
        log = self._log
        if log.outcomes is None:
            return None
        numbers = log.item_ids.to_frame("item").with_row_index("number")
        outcomes = log.outcomes.join(numbers, on="item", maintain_order="left")
        n_clicks = np.searchsorted(log.times[self._first_seq :], outcomes["time"].to_numpy(), "right")
        is_kept = (n_clicks > 0) & (outcomes["number"].to_numpy() < self._n_items[n_clicks])
        return outcomes.with_columns(after=n_clicks + self._first_seq - 1).filter(is_kept).rechunk()


def _interleaved(clicks: Events, outcomes: pl.DataFrame) -> Events:
    added = Events(
        first_seq=clicks.first_seq + clicks.size,
        sessions=outcomes["session"].to_list(),
        items=outcomes["number"].to_numpy().astype(np.int32),
        times=outcomes["time"].to_numpy(),
        scored=np.zeros(len(outcomes), np.bool_),
        new_item_ids=[],
        kinds=outcomes["kind"].to_numpy(),
        prices=outcomes["price"].to_numpy() if "price" in outcomes else None,
    )
    joined = Events.concatenate([clicks, added])
    order = np.argsort(joined.times, kind="stable")  # an outcome follows the clicks of its own time
    columns: dict[str, Any] = {
        name: [values[row] for row in order.tolist()] if COLUMNS[name].dtype is None else values[order]
        for name, values in joined.columns().items()
    }
    return joined._replace(**columns)
