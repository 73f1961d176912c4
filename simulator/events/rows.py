"""An event as one row, the way that JSON carries it, and the way from rows to a batch and back.

HTTP requests and the records of a user's topic are rows. To carry a new column in them, add it here and nowhere else.
"""

from collections.abc import Iterable, Sequence
from itertools import repeat
from math import isnan
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from nextclick.recommenders.interface import NO_ITEM
from nextclick.simulator.events.batch import KINDS, NO_VISITOR, VIEW, Events

MAX_ID_LENGTH = 256

Text = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)]
Number = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Id = Annotated[Text | Number, Meta(description="Opaque text. A whole number stands for its digits.")]
Price = Annotated[float, Meta(ge=0, le=1e12)]
Kind = Literal["view", "cart", "purchase"]


class EventRow(Struct, omit_defaults=True, gc=False):
    """An event, with the user's own ids. Its time is in milliseconds since 1970, UTC."""

    session: Id
    item: Id
    time: int
    kind: Annotated[Kind, Meta(description="Only a view is a click, and gets a list.")] = "view"
    visitor: Annotated[Id | None, Meta(description="Who it was, across sessions.")] = None
    price: Annotated[Price | None, Meta(description="Of a purchase's item, where no item table gives it.")] = None

    @property
    def is_click(self) -> bool:
        return self.kind == "view"


class BatchBuilder:
    """Gathers rows into batches that follow each other, and numbers their items."""

    def __init__(self, item_ids: Iterable[str], next_seq: int) -> None:
        self.item_numbers = {item: number for number, item in enumerate(item_ids)}
        self._first_seq = next_seq
        self._start_batch()

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, row: EventRow, time: int) -> bool:
        """Adds the row at this time, whatever time it claims. Times must not run backwards.

        A cart or purchase of an item that nobody has clicked is left out, and then the result is False.
        """
        item = str(row.item)
        number = self.item_numbers.get(item)
        if row.kind == "view":
            self.n_clicks += 1
            if number is None:
                number = self.item_numbers[item] = len(self.item_numbers)
                self._new_item_ids.append(item)
        elif number is None:
            return False
        self._rows.append(row)
        self._items.append(number)
        self._times.append(time)
        return True

    def build(self) -> Events:
        """The rows added since the last batch. Every click may grade a list."""
        events = _events_of(self._rows, self._times, self._first_seq, self._items, self._new_item_ids)
        self._first_seq += self.n_clicks
        self._start_batch()
        return events

    def _start_batch(self) -> None:
        self.n_clicks = 0
        """The views among the rows that wait."""
        self._rows: list[EventRow] = []
        self._items: list[int] = []
        self._times: list[int] = []
        self._new_item_ids: list[str] = []


def unnumbered_events(rows: Sequence[EventRow], times: list[int], first_seq: int) -> Events:
    """The rows at these times, with their items by id. An engine takes them only through a `BatchBuilder`."""
    events = _events_of(rows, times, first_seq, [NO_ITEM] * len(rows), [])
    return events._replace(item_ids=[str(row.item) for row in rows])


def rows_of(events: Events, item_ids: Sequence[str] = ()) -> list[EventRow]:
    """The way back from a batch. One whose items have numbers needs the `item_ids`, with the batch's new ones."""
    items = events.item_ids or [item_ids[number] for number in events.items.tolist()]
    kinds = repeat("view") if events.kinds is None else [KINDS[kind] for kind in events.kinds.tolist()]
    visitors = repeat(None) if events.visitors is None else [visitor or None for visitor in events.visitors]
    prices = repeat(None) if events.prices is None else [None if isnan(its) else its for its in events.prices.tolist()]
    return list(map(EventRow, events.sessions, items, events.times.tolist(), kinds, visitors, prices))


def _events_of(
    rows: Sequence[EventRow], times: list[int], first_seq: int, items: list[int], new_item_ids: list[str]
) -> Events:
    sessions = []
    has_visitors = False
    has_outcomes = False
    for row in rows:
        sessions.append(str(row.session))
        has_visitors |= row.visitor is not None
        has_outcomes |= row.kind != "view"
    kinds = np.array([KINDS.index(row.kind) for row in rows], np.uint8) if has_outcomes else None
    return Events(
        first_seq,
        sessions,
        np.array(items, np.int32),
        np.array(times, np.int64),
        np.array([True] * len(rows), np.bool_) if kinds is None else kinds == VIEW,
        new_item_ids,
        kinds,
        [NO_VISITOR if row.visitor is None else str(row.visitor) for row in rows] if has_visitors else None,
        _prices_of(rows) if has_outcomes else None,
    )


def _prices_of(rows: Sequence[EventRow]) -> np.ndarray | None:
    prices = [None if row.is_click else row.price for row in rows]
    return None if prices.count(None) == len(prices) else np.array(prices, np.float64)
