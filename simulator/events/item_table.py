"""What the shop says of its items: whether each is available, its category and its price, and from when."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from io import BytesIO

import msgspec
import numpy as np
import polars as pl

from nextclick.simulator.wording import counted

ALWAYS = -(1 << 62)
"""The time of a row that has none."""

FACTS = {"available": pl.Boolean, "category": pl.String, "price": pl.Float64}
_SCHEMA = pl.Schema({"item": pl.String, "time": pl.Int64} | FACTS)


class ItemTableCard(msgspec.Struct, frozen=True):
    """What results say of the item table that was used."""

    source: str
    digest: str
    """Equal for equal rows, whatever file they came from."""
    items: int
    unavailable_items: int
    """Those that are unavailable at any time."""

    def describe(self) -> str:
        unavailable = f", {self.unavailable_items:,} of them unavailable at some time" if self.unavailable_items else ""
        return f"{self.source} ({counted(self.items, 'item')}{unavailable})"


@dataclass(frozen=True, eq=False)
class ItemTable:
    """A row holds from its time on, and is unknown before. A null leaves that fact as it was.

    An item is available unless the table says otherwise, so one that it does not name yet is available too.
    """

    rows: pl.DataFrame
    """`item` (the user's id), `time` (milliseconds) and the `FACTS`, in time order. Of equal times, the last wins."""
    source: str = "a frame"
    """Where it was read from, for the user."""
    notes: tuple[str, ...] = ()
    """What the user should know about how it was read, a sentence each."""

    @classmethod
    def of(cls, rows: pl.DataFrame, source: str = "a frame", notes: Sequence[str] = ()) -> "ItemTable":
        """From clean rows in any order, with `item` and any of the other columns."""
        absent = {name: pl.lit(None) for name in _SCHEMA if name not in rows}
        rows = rows.with_columns(**absent).select(_SCHEMA.names()).cast(_SCHEMA)
        rows = rows.with_columns(pl.col("time").fill_null(ALWAYS))
        return cls(rows.sort("time", maintain_order=True), source, tuple(notes))

    def at(self, fact: str, item_ids: Sequence[str] | pl.Series, times: Sequence[int] | np.ndarray) -> pl.Series:
        """One of the `FACTS` for each item at the time beside it, or null where the table does not say."""
        asked = pl.DataFrame({"item": item_ids, "time": times}, {"item": pl.String, "time": pl.Int64})
        stated = (
            self.rows.select("item", "time", fact).drop_nulls().filter(pl.col("item").is_in(asked["item"].implode()))
        )
        asked = asked.with_row_index().sort("time")
        return asked.join_asof(stated, on="time", by="item", check_sortedness=False).sort("index")[fact]

    def prices_at(self, item_ids: Sequence[str] | pl.Series, times: Sequence[int] | np.ndarray) -> np.ndarray:
        """float64[n], with NaN where no price is known."""
        return self.at("price", item_ids, times).to_numpy()

    def changes(self, fact: str) -> pl.DataFrame:
        """`item`, `time` and the fact, of the rows that give it a new value, by item and then by time."""
        stated = self.rows.select("item", "time", fact).drop_nulls().sort("item", maintain_order=True)
        is_first = pl.col("item").ne_missing(pl.col("item").shift())
        return stated.filter(is_first | pl.col(fact).ne_missing(pl.col(fact).shift()))

    @cached_property
    def card(self) -> ItemTableCard:
        digest = hashlib.sha256(self.rows.write_csv().encode()).hexdigest()
        unavailable = self.rows.filter(~pl.col("available"))
        return ItemTableCard(self.source, digest, self.rows["item"].n_unique(), unavailable["item"].n_unique())

    def brought_forward(self, by: int, since: int) -> "ItemTable":
        """For a clock that skipped so many milliseconds at the time `since`. The rows that it skipped hold at once."""
        time = pl.col("time")
        moved = pl.when(time > since).then((time - by).clip(lower_bound=since)).otherwise(time)
        return replace(self, rows=self.rows.with_columns(time=moved))

    def encoded(self) -> bytes:
        """As a Parquet file. The notes are left out."""
        file = BytesIO()
        self.rows.write_parquet(file, metadata={"source": self.source})
        return file.getvalue()

    @classmethod
    def decoded(cls, parquet: bytes) -> "ItemTable":
        return cls.of(pl.read_parquet(parquet), pl.read_parquet_metadata(BytesIO(parquet))["source"])
