"""The one batch that carries events from a file, a Kafka record or an HTTP request to the engine.

To add a column, add it to `Events` and to `COLUMNS`. Transports handle whatever those two declare.
"""

from collections.abc import Mapping, Sequence
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

KINDS = ("view", "cart", "purchase")
VIEW, CART, PURCHASE = range(len(KINDS))
NO_VISITOR = ""


class Column(NamedTuple):
    dtype: str | None
    """As it is stored, or None for a list of text."""
    default: object = None
    """What every row has in a batch that lacks the column. None if no batch may lack it."""

    def filled(self, size: int) -> Any:
        return [self.default] * size if self.dtype is None else np.full(size, self.default, self.dtype)


COLUMNS = {
    "sessions": Column(None),
    "items": Column("<i4"),
    "times": Column("<i8"),
    "scored": Column("?"),
    "kinds": Column("u1", VIEW),
    "visitors": Column(None, NO_VISITOR),
    "prices": Column("<f8", np.nan),
    "groups": Column("<i4", 0),
    "item_ids": Column(None, ""),
}


class Events(NamedTuple):
    """Consecutive events, in time order.

    Only views are clicks. They alone have a `seq`, number the items and move the clock. Carts and purchases are
    outcomes: each follows a click on its item, by any session, since no list can have offered it before that.
    """

    first_seq: int  # of the first click, or of the next one if the batch has none
    sessions: list[str]  # the user's session ids
    items: np.ndarray  # int32[n]
    times: np.ndarray  # int64[n], in milliseconds since 1970
    scored: np.ndarray  # bool[n]: whether the click may grade a list; `--score last` clears most
    new_item_ids: list[str]  # of the items that these clicks are the first to show, in order
    kinds: np.ndarray | None = None  # uint8[n], places in KINDS; None if all are views
    visitors: list[str] | None = None  # the user's visitor ids; None if the log has none
    prices: np.ndarray | None = None  # float64[n]: of an outcome's item, as the log gives it; NaN if it gives none
    groups: np.ndarray | None = None  # int32[n]: a click's groups in the breakdowns that a finite run's plan names
    item_ids: list[str] | None = None  # the user's, only while the items have no numbers and `items` is all NO_ITEM

    @classmethod
    def empty(cls, next_seq: int) -> "Events":
        return cls(next_seq, [], np.zeros(0, np.int32), np.zeros(0, np.int64), np.zeros(0, np.bool_), [])

    @property
    def size(self) -> int:
        return len(self.times)

    @property
    def n_clicks(self) -> int:
        return self.size if self.kinds is None else int(np.count_nonzero(self.kinds == VIEW))

    @property
    def clicks(self) -> "Events":
        """The views alone."""
        return self if self.kinds is None else self._select(self.kinds == VIEW)._replace(kinds=None)

    def columns(self) -> dict[str, Any]:
        """Those that this batch has."""
        return {name: values for name in COLUMNS if (values := getattr(self, name)) is not None}

    def split(self, n_clicks: int) -> tuple["Events", "Events"]:
        """The first clicks with the outcomes that follow them, and the rest."""
        row = n_clicks
        if self.kinds is not None:
            row = int(np.searchsorted(np.cumsum(self.kinds == VIEW), n_clicks, "right"))
        return self.split_rows(row)

    def split_rows(self, row: int) -> tuple["Events", "Events"]:
        """The events before this row, and the rest."""
        # New items are numbered in order, so the highest number shows how many of them each part has.
        n_later = int(self.items.max(initial=-1) - self.items[:row].max(initial=-1))
        n_earlier = max(0, len(self.new_item_ids) - n_later)
        columns = self.columns()
        earlier = {name: values[:row] for name, values in columns.items()}
        later = {name: values[row:] for name, values in columns.items()}
        first = Events(self.first_seq, new_item_ids=self.new_item_ids[:n_earlier], **earlier)
        return first, Events(self.first_seq + first.n_clicks, new_item_ids=self.new_item_ids[n_earlier:], **later)

    @classmethod
    def concatenate(cls, batches: Sequence["Events"]) -> "Events":
        """From batches that follow each other."""
        if len(batches) == 1:
            return batches[0]
        joined: dict[str, Any] = {}
        for name, column in COLUMNS.items():
            parts = [getattr(batch, name) for batch in batches]
            if any(part is not None for part in parts):
                parts = [
                    column.filled(its.size) if part is None else part for its, part in zip(batches, parts, strict=True)
                ]
                joined[name] = list(chain.from_iterable(parts)) if column.dtype is None else np.concatenate(parts)
        new_item_ids = list(chain.from_iterable(batch.new_item_ids for batch in batches))
        return cls(batches[0].first_seq, new_item_ids=new_item_ids, **joined)

    def encoded(self) -> dict[str, Any]:
        """Its fields, with each array as its little-endian bytes."""
        fields: dict[str, Any] = {"first_seq": self.first_seq, "new_item_ids": self.new_item_ids}
        for name, values in self.columns().items():
            dtype = COLUMNS[name].dtype
            fields[name] = values if dtype is None else memoryview(np.asarray(values, dtype).tobytes())
        return fields

    @classmethod
    def decoded(cls, fields: Mapping[str, Any]) -> "Events":
        """The inverse of `encoded`. Raises ValueError if a column is missing or has another length."""
        columns: dict[str, Any] = {}
        for name, column in COLUMNS.items():
            if (values := fields.get(name)) is not None:
                # A bytearray, because kernels are compiled for writable arrays.
                columns[name] = values if column.dtype is None else np.frombuffer(bytearray(values), column.dtype)
            elif column.default is None:
                raise ValueError(f"it has no {name}")
        if len({len(values) for values in columns.values()}) > 1:
            raise ValueError("its columns differ in length")
        return cls(fields["first_seq"], new_item_ids=fields["new_item_ids"], **columns)

    def _select(self, mask: np.ndarray) -> "Events":
        picks = mask.tolist()
        columns: dict[str, Any] = {
            name: list(compress(values, picks)) if isinstance(values, list) else values[mask]
            for name, values in self.columns().items()
        }
        return self._replace(**columns)
