"""The one way in for a click log."""

from pathlib import Path
from typing import TypeAlias, Union

import numpy as np
from msgspec.structs import replace

from nextclick.errors import InputError
from nextclick.recommenders.interface import MAX_ITEMS
from nextclick.simulator.events.log import Log
from nextclick.simulator.events.numbering import stable_order
from nextclick.simulator.events.repeats import find_repeats
from nextclick.simulator.events.times import HOUR
from nextclick.simulator.reading.cleaning import Cleaned, clean
from nextclick.simulator.reading.columns import names_sessions
from nextclick.simulator.reading.duplicates import find_duplicates
from nextclick.simulator.reading.labels import check_ids
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.plausibility import check_sessions
from nextclick.simulator.reading.report import ReadReport
from nextclick.simulator.reading.rows import RawSource, naming, read_rows
from nextclick.simulator.wording import counted

Source: TypeAlias = Union["RawSource", Log]
"""A file, folder or glob, a frame, or a log that has been read already."""

RECOGNISE_ALL = ReadOptions()


def read_log(source: Source, options: ReadOptions = RECOGNISE_ALL, *, gap: int | None = HOUR) -> Log:
    """`gap` is the pause that ends a session. None means the published protocol, which keeps duplicate rows."""
    return read_with_report(source, options, gap=gap)[0]


def read_with_report(
    source: Source, options: ReadOptions = RECOGNISE_ALL, *, gap: int | None = HOUR
) -> tuple[Log, ReadReport | None]:
    """A log that has been read already has no report, and only its repeats are left to drop."""
    if isinstance(source, Log):
        return source.take(~find_repeats(source, gap)) if options.collapse_repeats else source, None
    name = str(source) if isinstance(source, str | Path) else "the frame"
    with naming(name):
        rows, report = clean(read_rows(source, options), name, options)
        log, order = _in_time_order(rows, ids_are_visitors=not names_sessions(report.columns["session"]))
        _check_limits(log)
        log, report = _settle_duplicates(log, report, _distinctions(rows, order, report), drop=gap is not None)
        doubts = check_sessions(log, gap, report.columns["session"], is_named=options.session_col is not None)
    report = replace(report, remarks=report.remarks + doubts)
    if options.collapse_repeats:
        repeats = find_repeats(log, gap)
        log = log.take(~repeats)
        report = replace(report, collapsed_repeats=int(repeats.sum()))
    return log.noting(*report.notes()), report


def _in_time_order(rows: Cleaned, ids_are_visitors: bool) -> tuple[Log, np.ndarray]:
    """The log, and the row that each of its clicks came from."""
    kept = rows.kept
    order = stable_order(rows.times) if kept.all() else np.flatnonzero(kept)[stable_order(rows.times[kept])]
    unordered = Log(
        rows.sessions.numbers,
        rows.items.numbers,
        rows.times,
        rows.sessions.texts,
        rows.items.texts,
        details=rows.details,
        outcomes=rows.outcomes,
        ids_are_visitors=ids_are_visitors,
    )
    return unordered.take(order), order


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
