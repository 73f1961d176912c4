"""From rows as found to clicks, with an account of every row that is left out."""

from typing import NamedTuple

import numpy as np
import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.events.batch import KINDS
from nextclick.simulator.events.log import BY
from nextclick.simulator.events.numbering import count_each
from nextclick.simulator.events.times import DAY
from nextclick.simulator.reading.columns import names_sessions
from nextclick.simulator.reading.gathering import RawRows
from nextclick.simulator.reading.kinds import select_events
from nextclick.simulator.reading.labels import NULL_MARKERS, PLACEHOLDERS, Labels, read_labels
from nextclick.simulator.reading.layouts import Columns
from nextclick.simulator.reading.offsets import apply_offsets, read_offsets
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.outcomes import read_outcomes
from nextclick.simulator.reading.report import DroppedRows, ReadReport
from nextclick.simulator.reading.tables.table import BROKEN, POSITION
from nextclick.simulator.reading.timestamps import are_plausible, time_advice
from nextclick.simulator.reading.visitors import knows_far_more, split_shared_sessions, tidy_visitors
from nextclick.simulator.wording import quoted

MAX_DAMAGED_SHARE = 0.01
DATES_ONLY = "The log has dates but no time of day: each day's clicks are taken in input order, all at midnight UTC."
BAD_FIELDS = "broken or cut-off fields"
BAD_TIME = "a time that is missing, unreadable or outside 1990-2099"


class Cleaned(NamedTuple):
    """Every row, in input order. Only those marked in `kept` mean anything."""

    sessions: Labels
    items: Labels
    times: np.ndarray
    kept: np.ndarray
    events: Labels | None
    positions: np.ndarray | None
    """Each item's place in its list, where a row lists several under one time."""
    details: pl.DataFrame | None
    """The columns of `Log.details`."""
    outcomes: pl.DataFrame | None
    """`Log.outcomes`, which has rows of its own."""
    weights: np.ndarray | None
    """How many rows each stands for, if some are skipped."""


def clean(rows: RawRows, source: str, options: ReadOptions) -> tuple[Cleaned, ReadReport]:
    """Damage is looked for among the chosen events only, and missing ids among the rows that are not damaged."""
    frame = rows.frame
    part = rows.source.parts[0]
    time_format = rows.source.time_format.name if rows.source.time_format else ""
    sessions = rows.labels["session"]
    items = rows.labels["item"]
    events = rows.labels.get("event")
    columns = part.columns if "visitor" in frame else part.columns._replace(visitor=None)
    no_session = sessions.rows_with(NULL_MARKERS)
    if columns.visitor and options.session_col is None and knows_far_more(frame["visitor"], no_session):
        columns = columns._replace(session=columns.visitor, visitor=None)
        sessions = read_labels(frame["visitor"])
        no_session = sessions.rows_with(NULL_MARKERS)

    faults = {BAD_FIELDS: frame[BROKEN].to_numpy(), BAD_TIME: ~are_plausible(rows.times, rows.weights)}
    rows.times[faults[BAD_TIME]] = 0
    selection = select_events(events, ~(faults[BAD_FIELDS] | faults[BAD_TIME]), columns.event, options, rows.weights)
    kept = selection.rows
    times, time_remarks, no_offset = _exact_times(rows.times, frame, sessions)
    if no_offset is None:
        columns = columns._replace(offset=None)
    else:
        faults[f"no number in {quoted(columns.offset)}"] = no_offset
    damaged = _drop_damaged(rows, faults, kept, time_format)
    incomplete = _drop_incomplete(rows, "session", columns.session, sessions, no_session, kept)
    no_item = items.rows_with(_item_markers(items, rows.weights))
    incomplete += _drop_incomplete(rows, "item", columns.item, items, no_item, kept)

    remarks = [*rows.source.remarks, *time_remarks]
    split_notes: list[str] = []
    if columns.visitor and names_sessions(columns.session):
        sessions, split_notes = split_shared_sessions(sessions, frame["visitor"], kept)
    remarks += split_notes
    outcomes = None
    if events is not None and selection.outcomes:
        kinds = selection.outcome_kinds(events) * ~np.logical_or.reduce(list(faults.values()))
        outcomes = read_outcomes(frame, kinds, sessions, items, times, is_split=bool(split_notes))
    positions = frame[POSITION].fill_null(0).to_numpy() if POSITION in frame else None
    if positions is not None and (last := positions[kept].max(initial=0)):
        remarks.append(f"Its views list up to {last + 1:,} items each: every item is taken as a click, in list order.")
    report = ReadReport(
        source=source,
        files=len(rows.source.parts),
        format=part.table.format,
        layout=part.layout,
        columns={
            role: name for role, name in columns.by_role().items() if role in (*rows.labels, "time", *frame.columns)
        },
        time_format=time_format,
        rows=rows.count(),
        damaged=damaged,
        incomplete=incomplete,
        events=selection.kept,
        other_events=selection.others,
        outcome_events={event: KINDS[kind] for event, kind in selection.outcomes.items()},
        remarks=remarks,
    )
    details = _details(frame, columns)
    return Cleaned(sessions, items, times, kept, events, positions, details, outcomes, rows.weights), report


def _details(frame: pl.DataFrame, columns: Columns) -> pl.DataFrame | None:
    details = [tidy_visitors(frame["visitor"])] if columns.visitor else []
    details += [column for column in frame if column.name.startswith(BY)]
    return pl.DataFrame(details) if details else None


def _exact_times(
    times: np.ndarray, frame: pl.DataFrame, sessions: Labels
) -> tuple[np.ndarray, list[str], np.ndarray | None]:
    """The times with any offsets applied, what to say of them, and if offsets were used, the rows that have none."""
    if "offset" in frame and (offsets := read_offsets(frame["offset"])).count():
        applied = apply_offsets(times, offsets.fill_null(0).to_numpy(), sessions)
        if applied is not None:
            times, note = applied
            return times, [note], offsets.is_null().to_numpy()
    return times, [DATES_ONLY] if _all_at_midnight(times) else [], None


def _all_at_midnight(times: np.ndarray) -> bool:
    """The first few usually tell, and spare a pass over all."""
    return not (times[:100] % DAY).any() and not (times % DAY).any()


def _drop_damaged(
    rows: RawRows, faults: dict[str, np.ndarray], kept: np.ndarray, time_format: str
) -> list[DroppedRows]:
    """Takes each faulty row out of `kept`, under the first reason that applies to it."""
    damaged = []
    advice = ""
    for reason, faulty in faults.items():
        if (found := faulty & kept).any():
            damaged.append(_drop(rows, found, kept, reason))
            if reason == BAD_TIME and (value := rows.odd_times.get(int(found.argmax()))):
                advice = f"; {time_advice(value, time_format, is_rare=2 * damaged[-1].rows < rows.count())}"
    if (total := sum(dropped.rows for dropped in damaged)) > MAX_DAMAGED_SHARE * rows.count():
        raise InputError(
            f"{total:,} of {rows.count():,} rows are unusable, and at most {MAX_DAMAGED_SHARE:.0%} may be dropped: "
            f"{', '.join(map(str, damaged))}{advice}"
        )
    return damaged


def _drop_incomplete(
    rows: RawRows, role: str, column: str, ids: Labels, missing: np.ndarray, kept: np.ndarray
) -> list[DroppedRows]:
    """Takes the rows that lack this id out of `kept`. Front pages and visitors without consent make many."""
    found = missing & kept
    if not found.any():
        return []
    if np.count_nonzero(found) == np.count_nonzero(kept):
        raise InputError(
            f"{quoted(column)} has no {role} for any click: if another column has, name it with --{role}-col"
        )
    markers = ", ".join(f"'{text}'" for text in ids.texts_of(found) if text)
    return [_drop(rows, found, kept, f"no {role}, written as {markers}" if markers else f"no {role}")]


def _item_markers(items: Labels, weights: np.ndarray | None) -> tuple[str, ...]:
    """The null markers, and a placeholder if it would be the top item.

    Ids that are given out by popularity make `0` the top item, so that one has to lead by far.
    """
    if not items.texts.is_in(PLACEHOLDERS).any():
        return NULL_MARKERS
    counts = count_each(items.numbers, len(items.texts), weights)
    counts[items.texts.is_in(NULL_MARKERS).to_numpy()] = 0
    if np.count_nonzero(counts) < 10:
        return NULL_MARKERS
    second, first = np.argpartition(counts, -2)[-2:]
    top = items.texts[int(first)]
    lead = 5 if top == "0" else 1
    is_marker = top in PLACEHOLDERS and counts[first] >= 10 and counts[first] > lead * counts[second]
    return (*NULL_MARKERS, top) if is_marker else NULL_MARKERS


def _drop(rows: RawRows, found: np.ndarray, kept: np.ndarray, reason: str) -> DroppedRows:
    kept[found] = False
    return DroppedRows(reason, rows.count(found), rows.locate(found))
