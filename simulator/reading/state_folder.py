"""The journal in a server's state folder, as a table of events or of served lists."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.events.rows import EventRow, Id
from nextclick.simulator.reading.segments import JournalFolder

FORMAT_VERSION = 1
_ROWS_PER_PART = 1 << 16
_EVENT_COLUMNS = pl.Schema(
    {
        "session": pl.String,
        "item": pl.String,
        "time": pl.Int64,
        "event": pl.String,
        "visitor": pl.String,
        "price": pl.Float64,
    }
)
_LIST_COLUMNS = pl.Schema({"session": pl.String(), "time": pl.Int64(), "items": pl.List(pl.String)})

Row = TypeVar("Row", bound=EventRow)


class JournalEntry(msgspec.Struct, Generic[Row], kw_only=True, omit_defaults=True, gc=False):
    """What a server took and answered in one step.

    Items go by the user's ids, because a newer bundle, which numbers them afresh, must be able to read them.
    """

    format_version: int
    time: int
    """The server's clock after the step."""
    behind: int = 0
    """How far that clock lay behind real time. Every time in the entry is by that clock."""
    rows: list[Row] = []
    held: list[Row] = []
    """All the clicks that have been answered, and wait to be recorded until it is known whether their time is true."""
    lists: list[tuple[Id, int, list[str]]] = []
    """Each list that was served, after its session and time."""


Entry = TypeVar("Entry", bound=JournalEntry)


def journal_of(state_folder: Path) -> JournalFolder:
    return JournalFolder(state_folder / "journal")


def read_entries(state_folder: Path, entry_type: type[Entry], start: int | None = None) -> Iterator[Entry]:
    """From this offset, or else from the oldest that is left."""
    journal = journal_of(state_folder)
    decoder = msgspec.msgpack.Decoder(entry_type)
    for offset, record in journal.read(journal.start() if start is None else start):
        try:
            entry = decoder.decode(record)
        except msgspec.DecodeError as error:
            raise InputError(f"record {offset} in {journal.path} cannot be read: {error}") from None
        if entry.format_version > FORMAT_VERSION:
            raise InputError(f"{journal.path} has format {entry.format_version}: upgrade nextclick to read it")
        yield entry


def read_events(state_folder: Path) -> pl.DataFrame:
    """In the order taken, at their real times. A column that has nothing to say is left out."""
    rows = (
        (str(row.session), str(row.item), time, row.kind, None if row.visitor is None else str(row.visitor), row.price)
        for row, time in timed_rows(state_folder)
    )
    events = _table(rows, _EVENT_COLUMNS)
    if events.is_empty():
        raise InputError("it is a state folder with no clicks: only serve keeps them, once it has been sent some")
    events = events.drop(column.name for column in events if column.is_null().all())
    if (events["event"] == "view").all():
        events = events.drop("event")
    return events.with_columns(pl.col("time").cast(pl.Datetime("ms", "UTC")))


def read_lists(state_folder: Path) -> pl.DataFrame:
    """`session`, `time` (real, in milliseconds) and `items`, in order of time."""
    rows = (
        (str(session), time + entry.behind, items)
        for entry in read_entries(state_folder, JournalEntry[EventRow])
        for session, time, items in entry.lists
    )
    lists = _table(rows, _LIST_COLUMNS)
    if lists.is_empty():
        raise InputError("it is a state folder with no lists: only serve keeps them, once it has been sent clicks")
    return lists.sort("time", maintain_order=True)


def timed_rows(state_folder: Path) -> Iterator[tuple[EventRow, int]]:
    """Each event with its real time. Those still held at the end get the clock's, as their own is in doubt."""
    entry = None
    for entry in read_entries(state_folder, JournalEntry[EventRow]):
        for row in entry.rows:
            yield row, row.time + entry.behind
    if entry:
        for row in entry.held:
            yield row, entry.time + entry.behind


def _table(rows: Iterator[tuple[object, ...]], schema: pl.Schema) -> pl.DataFrame:
    """Made in parts, since a row takes far more memory as Python's objects."""
    parts = [schema.to_frame()]
    while part := list(islice(rows, _ROWS_PER_PART)):
        parts.append(pl.DataFrame(dict(zip(schema, map(list, zip(*part, strict=True)), strict=True)), schema))
    return pl.concat(parts, rechunk=True)
