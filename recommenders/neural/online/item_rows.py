"""Where each item lies in a network's tables. An item's row is its number, until the network first forgets some."""

import numpy as np

from nextclick.recommenders.interface import NO_ITEM

NO_ROW = NO_ITEM
"""So a list or a padded context means the same in rows as in items."""


class ItemRows:
    """Each array has one more entry at its end, which NO_ITEM and NO_ROW find as index -1."""

    def __init__(self, items: np.ndarray) -> None:
        """`items` has the item in each row."""
        self.by_item = np.array([NO_ROW], np.int32)
        self._by_row = np.array([NO_ITEM], np.int32)
        self.add(items)

    def __len__(self) -> int:
        return len(self._by_row) - 1

    @property
    def items(self) -> np.ndarray:
        return self._by_row[:-1]

    def add(self, items: np.ndarray) -> None:
        """Gives the next rows to distinct items that have none."""
        first = len(self)
        self._by_row = np.concatenate([self.items, items, [NO_ITEM]], dtype=np.int32)
        missing = items.max(initial=NO_ITEM) + 2 - len(self.by_item)
        self.by_item = np.pad(self.by_item, (0, max(0, missing)), constant_values=NO_ROW)
        self.by_item[items] = np.arange(first, len(self))

    def of(self, items: np.ndarray) -> np.ndarray:
        """int32, in the shape of `items`. NO_ROW for one that has no row."""
        return self.by_item[np.minimum(items, len(self.by_item) - 1)]

    def items_at(self, rows: np.ndarray) -> np.ndarray:
        return self._by_row[rows]
