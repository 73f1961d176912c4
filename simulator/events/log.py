"""A click log in memory."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from nextclick.simulator.events.item_table import ItemTable
from nextclick.simulator.events.numbering import blocks, count_each, number_ids, renumber
from nextclick.simulator.events.times import HOUR

BY = "by."
"""What precedes the name of a column that is kept for a breakdown, so that it can have any name."""


class HourlyClicks(NamedTuple):
    hours: np.ndarray  # int64, counted from 1970: those that have clicks, in order
    clicks: np.ndarray  # int64

    @classmethod
    def summed(cls, hours: np.ndarray, clicks: np.ndarray) -> "HourlyClicks":
        """From counts in any order, of which an hour may have several."""
        distinct, places = np.unique(hours, return_inverse=True)
        return cls(distinct, count_each(places, len(distinct), clicks))

    def before(self, time: int) -> "HourlyClicks":
        """The hours that start before this time."""
        count = np.searchsorted(self.hours * HOUR, time)
        return HourlyClicks(self.hours[:count], self.clicks[:count])


class Skipped(NamedTuple):
    """The clicks that a reader only counted, since they are older than any model keeps."""

    before: int
    """The log has every click from this time on, and a few earlier ones."""
    by_item: pl.DataFrame
    """`item` as text, and its `clicks` that the log lacks."""
    hours: HourlyClicks
    """All the clicks before `before`."""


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
    skipped: Skipped | None = None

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

    def clicks_by_hour(self) -> HourlyClicks:
        """The skipped ones too."""
        first = self.times[0] if self.skipped is None else self.skipped.before
        hours = np.arange(first // HOUR, self.times[-1] // HOUR + 2)
        clicks = np.diff(np.searchsorted(self.times, hours * HOUR))
        held = HourlyClicks(hours[:-1][clicks > 0], clicks[clicks > 0])
        return held if self.skipped is None else HourlyClicks(*map(np.append, self.skipped.hours, held))

    def clicks_by_item(self) -> np.ndarray:
        """int64. The skipped ones too."""
        counts = count_each(self.items, len(self.item_ids))
        if self.skipped is not None:
            found = self.item_ids.to_frame("item").join(self.skipped.by_item, "item", "left", maintain_order="left")
            counts += found["clicks"].fill_null(0).to_numpy()
        return counts

    def before(self, time: int) -> "Log":
        """The log as it stood at that time."""
        return replace(self.head(self.index_at(time)), outcomes=self.outcomes_before(time))

    def head(self, count: int) -> "Log":
        """The first clicks, with only the ids that they use, and the outcomes that came before the last of them."""
        sessions, items, times = self.sessions[:count], self.items[:count], self.times[:count]
        return replace(
            self,
            sessions=sessions,
            items=items,
            times=times,
            session_ids=self.session_ids.head(int(sessions.max(initial=-1)) + 1),
            item_ids=self.item_ids.head(int(items.max(initial=-1)) + 1),
            details=None if self.details is None else self.details.head(count),
            outcomes=self.outcomes_before(int(times[-1])) if len(times) else None,
        )

    def take(self, rows: np.ndarray) -> "Log":
        """The clicks picked by a mask or by indexes, in that order, numbered afresh. All outcomes stay."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        with ThreadPoolExecutor(1) as pool:
            renumbering = pool.submit(renumber, self.sessions, rows)
            times = self.times[rows]
            items, old_items = renumber(self.items, rows)
            sessions, old_sessions = renumbering.result()
        return replace(
            self,
            sessions=sessions,
            items=items,
            times=times,
            session_ids=self.session_ids.gather(old_sessions),
            item_ids=self.item_ids.gather(old_items),
            details=None if self.details is None else self.details[rows],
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
            for rows in blocks(len(ids)):
                digest.update(b"\0" if rows.start else b"")
                digest.update(ids[rows].str.join("\0").item().encode())
        return digest.hexdigest()

    def outcomes_before(self, time: int) -> pl.DataFrame | None:
        return None if self.outcomes is None else self.outcomes.head(self.outcomes["time"].search_sorted(time, "left"))
