"""Which item table a run uses, and what the user should know about it."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from nextclick.simulator.events.item_table import ItemTable
from nextclick.simulator.events.log import Log
from nextclick.simulator.protocol.history import History
from nextclick.simulator.protocol.split import Split
from nextclick.simulator.reading.items.reader import ItemSource, read_item_table
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.reader import RECOGNISE_ALL
from nextclick.simulator.wording import counted

NO_TABLE = "none"


def choose_item_table(
    source: ItemSource | None,
    bundled: History | None,
    item_ids: Sequence[str] | pl.Series,
    reading: ReadOptions = RECOGNISE_ALL,
) -> ItemTable | None:
    """That of `--items`, or else the one that a bundle was trained with."""
    if source is None:
        table = bundled.log.item_table if bundled else None
        return table and replace(table, notes=("The item table is the bundle's; --items gives another, or none.",))
    if isinstance(source, str) and source == NO_TABLE:
        return None
    return read_item_table(source, item_ids, reading)


def with_item_table(split: Split, table: ItemTable | None) -> Split:
    if table is None and split.log.item_table is None:
        return split
    log = replace(split.log, item_table=table)
    return replace(split, log=log.noting(*table.notes, *_blind_spots(table, log)) if table else log)


def _blind_spots(table: ItemTable, log: Log) -> list[str]:
    notes = []
    if unnamed := len(log.item_ids) - int(log.item_ids.is_in(table.rows["item"].implode()).sum()):
        notes.append(
            f"The item table does not name {unnamed:,} of the log's {counted(len(log.item_ids), 'item')}: "
            "those count as available."
        )
    if late := int((table.rows["time"] > log.times.max()).sum()):
        notes.append(
            f"{late:,} of the item table's {counted(len(table.rows), 'row')} are dated after the log's last click, "
            "and hold only from then on."
        )
    return notes
