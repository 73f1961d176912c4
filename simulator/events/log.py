"""A click log in memory."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from nextclick.simulator.events.item_table import ItemTable
from nextclick.simulator.events.numbering import number_ids, renumber

BY = "by."
"""What precedes the name of a column that is kept for a breakdown, so that it can have any name."""


@dataclass(frozen=True, eq=False)
class Log:
    """Clicks in order of time, then of input row. A click's index is its `seq`.

    Session ids and items are numbered in order of first appearance, so the numbers in a log's first clicks never
    depend on its later ones. A long pause cuts the clicks of one session id into several sessions.
    """

    sessions: np.ndarray  # int32[n], places in `session_ids`
    items: np.ndarray  # int32[n], places in `item_ids`
    times: np.ndarray  # int64[n], milliseconds since 1970, UTC
    session_ids: pl.Series  # String, the user's own
    item_ids: pl.Series  # String, likewise
    notes: tuple[str, ...] = ()
    """What the user should know about how the clicks were read, a sentence each."""
    details: pl.DataFrame | None = None
    """A row per click, with further columns of the file: `visitor` (null if unknown), and those after `BY`."""
    outcomes: pl.DataFrame | None = None
    """Carts and purchases in time order: `session` and `item` as text, `time`, `kind` and any `price` as in a batch.

    They are kept apart, so that they change no click's `seq` and no item's number.
    """
    ids_are_visitors: bool = False
    """The session ids are visitors', so two sessions of one id are two visits."""
    item_table: ItemTable | None = None
    """Whole, however the log is cut. The engine takes each row only from its time on."""

    def __len__(self) -> int:
        return len(self.times)

    @classmethod
    def from_frame(cls, clicks: pl.DataFrame) -> "Log":
        """From clean columns `session` and `item` (text or whole numbers) and `time` (milliseconds), in any order."""
        clicks = clicks.sort("time", maintain_order=True)
        sessions, session_ids = number_ids(clicks["session"])
        items, item_ids = number_ids(clicks["item"])
        return cls(sessions, items, clicks["time"].cast(pl.Int64).to_numpy(writable=True), session_ids, item_ids)

    def to_frame(self) -> pl.DataFrame:
        """The inverse of `from_frame`."""
        sessions = self.session_ids.gather(self.sessions)
        items = self.item_ids.gather(self.items)
        return pl.DataFrame({"session": sessions, "item": items, "time": self.times})

    @property
    def visitors(self) -> pl.Series | None:
        """Each click's, if the log has a column of them beside its session column."""
        return None if self.details is None else self.details.get_column("visitor", default=None)

    def index_at(self, time: int) -> int:
        """How many clicks lie before `time`."""
        return int(np.searchsorted(self.times, time))

    def before(self, time: int) -> "Log":
        """The log as it stood at that time."""
        return replace(self.head(self.index_at(time)), outcomes=self.outcomes_before(time))

    def head(self, count: int) -> "Log":
        """The first clicks, with only the ids that they use, and the outcomes that came before the last of them."""
        sessions, items, times = self.sessions[:count], self.items[:count], self.times[:count]
        return Log(
            sessions,
            items,
            times,
            self.session_ids.head(int(sessions.max(initial=-1)) + 1),
            self.item_ids.head(int(items.max(initial=-1)) + 1),
            self.notes,
            None if self.details is None else self.details.head(count),
            self.outcomes_before(int(times[-1])) if len(times) else None,
            self.ids_are_visitors,
            self.item_table,
        )

    def take(self, rows: np.ndarray) -> "Log":
        """The clicks picked by a mask or by indexes, in that order, numbered afresh. All outcomes stay."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        with ThreadPoolExecutor(1) as pool:
            renumbering = pool.submit(renumber, self.sessions, rows)
            times = self.times[rows]
            items, old_items = renumber(self.items, rows)
            sessions, old_sessions = renumbering.result()
        return Log(
            sessions,
            items,
            times,
            self.session_ids.gather(old_sessions),
            self.item_ids.gather(old_items),
            self.notes,
            None if self.details is None else self.details[rows],
            self.outcomes,
            self.ids_are_visitors,
            self.item_table,
        )

    def without_copies(self, copies: np.ndarray) -> "Log":
        """Less the clicks at these indexes. None is the first of its session id or its item, so the numbers hold."""
        kept = np.ones(len(self), np.bool_)
        kept[copies] = False
        details = None if self.details is None else self.details.filter(kept)
        return replace(
            self, sessions=self.sessions[kept], items=self.items[kept], times=self.times[kept], details=details
        )

    def noting(self, *notes: str) -> "Log":
        return replace(self, notes=self.notes + notes)

    @cached_property
    def digest(self) -> str:
        """Equal for equal clicks, whatever file they came from. Nothing else plays a part."""
        digest = hashlib.sha256()
        for column in (self.sessions, self.items, self.times):
            digest.update(np.ascontiguousarray(column).data)
        for ids in (self.session_ids, self.item_ids):
            digest.update(ids.str.join("\0").item().encode())
        return digest.hexdigest()

    def outcomes_before(self, time: int) -> pl.DataFrame | None:
        return None if self.outcomes is None else self.outcomes.head(self.outcomes["time"].search_sorted(time, "left"))
