"""The item table as a run consults it: by item number, and with the future hidden from models."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import count, repeat
from typing import NamedTuple

import numpy as np
import polars as pl

from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.ragged import grown
from nextclick.simulator.events.item_table import ItemTable
from nextclick.simulator.protocol.history import History

_ALWAYS_AVAILABLE = 0  # the row of every item that the table never bars


class Availability(NamedTuple):
    """Item i runs out and comes back in turn at the times `flips[bounds[rows[i]] : bounds[rows[i] + 1]]`.

    It can be asked about any time, in any order. So no list depends on how the clicks were batched.
    """

    rows: np.ndarray  # int32, by item; empty if the table bars nothing
    bounds: np.ndarray  # int64
    flips: np.ndarray  # int64


@hot_kernel
def is_available(rows: np.ndarray, bounds: np.ndarray, flips: np.ndarray, item: int, time: int) -> bool:
    """Whether an even number of the item's flips lie at or before the time."""
    if item >= len(rows) or rows[item] == _ALWAYS_AVAILABLE:
        return True
    first = bounds[rows[item]]
    low = first
    high = bounds[rows[item] + 1]
    while low < high:
        middle = (low + high) // 2
        if flips[middle] <= time:
            low = middle + 1
        else:
            high = middle
    return (low - first) % 2 == 0


class Catalogue:
    """A run's items, and what the item table says of them. Without a table all are available, and nothing is known."""

    def __init__(self, history: History) -> None:
        self.item_ids: list[str] = history.log.item_ids.to_list()
        """The user's id for each item number. The engine extends it."""
        self.boundary = history.cut
        """Models see no row that is dated after it. The engine moves it as they learn."""
        self.version = 0
        """How many tables have been put in place."""
        self.use(history.log.item_table)

    def use(self, table: ItemTable | None) -> None:
        """Puts another table in place of the present one."""
        self.table = table
        self.version += 1
        self._categories: _Categories | None = None
        self._row_of, bounds, flips = _flips_by_item(table)
        self.bars_items = bool(self._row_of)
        """Whether any item is ever unavailable."""
        self._n_looked_up = 0
        self.availability = Availability(np.zeros(0, np.int32), bounds, flips)
        self.look_up_new_items()

    def look_up_new_items(self) -> None:
        """Call it whenever `item_ids` has grown or shrunk."""
        if not self.bars_items:
            return
        first = self._n_looked_up
        end = len(self.item_ids)
        self._n_looked_up = end
        if end > first:
            rows = grown(self.availability.rows, end)
            rows[first:end] = list(map(self._row_of.get, self.item_ids[first:], repeat(_ALWAYS_AVAILABLE)))
            self.availability = self.availability._replace(rows=rows)

    def prices(self, items: np.ndarray, times: Sequence[int] | np.ndarray) -> np.ndarray:
        """float64[n]: each item's price at the time beside it, or NaN."""
        if self.table is None:
            return np.full(len(items), np.nan)
        return self.table.prices_at([self.item_ids[item] for item in items.tolist()], times)

    def category_of(self, item_id: str, time: int) -> str | None:
        """`Context.category_of`."""
        if self.table is None:
            return None
        if self._categories is None:  # few models ask
            self._categories = _Categories(self.table)
        return self._categories.at(item_id, min(time, self.boundary))


class _Categories:
    """Answers for one item at a time, which a frame is too slow for."""

    def __init__(self, table: ItemTable) -> None:
        changes = table.changes("category")
        counts = changes.group_by("item", maintain_order=True).len()
        self._rows = dict(zip(counts["item"].to_list(), count()))
        self._bounds: list[int] = [0, *counts["len"].cum_sum().to_list()]
        self._times: list[int] = changes["time"].to_list()
        self._categories: list[str] = changes["category"].to_list()

    def at(self, item_id: str, time: int) -> str | None:
        if (row := self._rows.get(item_id)) is None:
            return None
        first = self._bounds[row]
        end = bisect_right(self._times, time, first, self._bounds[row + 1])
        return self._categories[end - 1] if end > first else None


def _flips_by_item(table: ItemTable | None) -> tuple[dict[str, int], np.ndarray, np.ndarray]:
    """The row of each id that is ever unavailable, and the `bounds` and `flips` of an `Availability`."""
    if table is None:
        return {}, np.zeros(2, np.int64), np.zeros(0, np.int64)
    starts_available = pl.col("item").is_first_distinct() & pl.col("available")
    flips = table.changes("available").filter(~starts_available)
    counts = flips.group_by("item", maintain_order=True).len()
    rows = {item: row for row, item in enumerate(counts["item"].to_list(), _ALWAYS_AVAILABLE + 1)}
    bounds = np.concatenate([[0, 0], counts["len"].to_numpy()]).cumsum(dtype=np.int64)
    return rows, bounds, flips["time"].to_numpy(writable=True)
