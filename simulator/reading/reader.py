"""The one way in for a click log."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeAlias, Union

import numpy as np
import polars as pl
from msgspec.structs import replace

from nextclick.errors import InputError
from nextclick.recommenders.interface import MAX_ITEMS
from nextclick.simulator.events.log import Log, Skipped
from nextclick.simulator.events.numbering import count_each, look_up, renumber, stable_order
from nextclick.simulator.events.repeats import find_repeats
from nextclick.simulator.events.times import HOUR, format_time
from nextclick.simulator.reading.cleaning import Cleaned, clean
from nextclick.simulator.reading.columns import names_sessions
from nextclick.simulator.reading.duplicates import find_duplicates
from nextclick.simulator.reading.gathering import gather_rows
from nextclick.simulator.reading.labels import Labels, check_ids
from nextclick.simulator.reading.memory import MemoryCheck
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.plausibility import check_sessions
from nextclick.simulator.reading.report import ReadReport
from nextclick.simulator.reading.rows import RawSource, SourceRows, naming
from nextclick.simulator.reading.skipping import Needs, Skipping
from nextclick.simulator.wording import counted

Source: TypeAlias = Union["RawSource", Log]
"""A file, folder or glob, a frame, or a log that has been read already."""

RECOGNISE_ALL = ReadOptions()


def read_log(
    source: Source, options: ReadOptions = RECOGNISE_ALL, *, gap: int | None = HOUR, needs: Needs | None = None
) -> Log:
    """`gap` is the pause that ends a session. None means the published protocol, which keeps duplicate rows.

    With `needs`, a long log's other rows are only counted: see `Log.skipped`.
    """
    return read_with_report(source, options, gap=gap, needs=needs)[0]


def read_with_report(
    source: Source, options: ReadOptions = RECOGNISE_ALL, *, gap: int | None = HOUR, needs: Needs | None = None
) -> tuple[Log, ReadReport | None]:
    """A log that has been read already has no report, and only its repeats are left to drop."""
    if isinstance(source, Log):
        return source.take(~find_repeats(source, gap)) if options.collapse_repeats else source, None
    name = str(source) if isinstance(source, str | Path) else "the frame"
    with naming(name):
        log, report, distinctions = _read_in_time_order(SourceRows(source, options), name, options, needs)
        _check_limits(log)
        log, report = _settle_duplicates(log, report, distinctions, drop=gap is not None)
        doubts = check_sessions(log, gap, report.columns["session"], is_named=options.session_col is not None)
    report = replace(report, remarks=report.remarks + doubts)
    if options.collapse_repeats:
        repeats = find_repeats(log, gap)
        log = log.take(~repeats)
        report = replace(report, collapsed_repeats=int(repeats.sum()))
    return log.noting(*report.notes()), report


def _read_in_time_order(
    source: SourceRows, name: str, options: ReadOptions, needs: Needs | None
) -> tuple[Log, ReadReport, list[np.ndarray]]:
    """The clicks, the report so far, and their `_distinctions`."""
    memory = MemoryCheck(source.estimate_length())
    skipping = Skipping.of(source, options, needs, memory) if needs else None
    rows, report = clean(gather_rows(source, (skipping or source).pieces(), memory), name, options)
    skipped = _count_skipped(rows, skipping) if skipping else None
    if skipped and (count := skipped.by_item["clicks"].sum()):
        remark = (
            f"Counted but did not hold {counted(int(count), 'click')} before {format_time(skipped.before)}, "
            "which are older than --keep. Any duplicates or repeats among them are counted too."
        )
        report = replace(report, remarks=[*report.remarks, remark])
    order = _time_order(rows.times, rows.kept)
    # Only `rows` holds the columns, so each is freed as its ordered copy takes its place.
    rows = rows._replace(times=look_up(rows.times, order))
    rows = rows._replace(details=None if rows.details is None else rows.details[order])
    with ThreadPoolExecutor(1) as pool:
        renumbering = pool.submit(renumber, rows.sessions.numbers, order)
        items, old_items = renumber(rows.items.numbers, order)
        rows = rows._replace(items=Labels(items, rows.items.texts.gather(old_items)))
        sessions, old_sessions = renumbering.result()
    rows = rows._replace(sessions=rows.sessions._replace(numbers=sessions))
    log = Log(
        sessions,
        items,
        rows.times,
        rows.sessions.texts.gather(old_sessions),
        rows.items.texts,
        details=rows.details,
        outcomes=rows.outcomes,
        ids_are_visitors=not names_sessions(report.columns["session"]),
        skipped=skipped,
    )
    return log, report, _distinctions(rows, order, report)


def _count_skipped(rows: Cleaned, skipping: Skipping) -> Skipped:
    assert rows.weights is not None
    lacking = (rows.weights - 1) * (rows.kept & (rows.times < skipping.held_from))
    clicks = count_each(rows.items.numbers, len(rows.items.texts), lacking)
    return Skipped(skipping.held_from, pl.DataFrame({"item": rows.items.texts, "clicks": clicks}), skipping.hours)


def _time_order(times: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """uint32: the rows that are kept. The others get the earliest time, which spares a copy of all the rest."""
    if not kept.all():
        np.putmask(times, ~kept, times.min(where=kept, initial=np.iinfo(np.int64).max) - 1)
    return stable_order(times)[len(kept) - np.count_nonzero(kept) :].astype(np.uint32)


def _distinctions(rows: Cleaned, order: np.ndarray, report: ReadReport) -> list[np.ndarray]:
    """What else tells two clicks apart: their kinds, unless just one is kept, and their places in a list."""
    kinds = None if rows.events is None or len(report.events) == 1 else rows.events.numbers
    return [values[order] for values in (kinds, rows.positions) if values is not None]


def _settle_duplicates(log: Log, report: ReadReport, details: list[np.ndarray], drop: bool) -> tuple[Log, ReadReport]:
    copies, undecided = find_duplicates(log, details)
    report = replace(report, duplicates=len(copies), duplicates_dropped=drop)
    if undecided:
        remark = (
            f"Kept {counted(undecided, 'click')} with the session, item and time of another: "
            "the times have no seconds, so duplicate rows cannot be told from repeats."
        )
        report = replace(report, remarks=[*report.remarks, remark])
    return log.without_copies(copies) if drop and len(copies) else log, report


def _check_limits(log: Log) -> None:
    if not len(log):
        raise InputError("it has no clicks")
    if len(log.item_ids) > MAX_ITEMS:
        raise InputError(f"it has {len(log.item_ids):,} items, and the limit is {MAX_ITEMS:,}: check --item-col")
    check_ids(log.session_ids, "session")
    check_ids(log.item_ids, "item")
