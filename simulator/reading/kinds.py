"""Choosing the kinds of event that count as clicks."""

from typing import NamedTuple

import numpy as np

from nextclick.errors import InputError
from nextclick.simulator.reading.columns import first_matches
from nextclick.simulator.reading.labels import Labels
from nextclick.simulator.reading.layouts import VIEW_EVENTS
from nextclick.simulator.reading.options import ALL_EVENTS, ReadOptions
from nextclick.simulator.wording import listing, quoted

MAX_EVENT_TYPES = 10_000


class EventSelection(NamedTuple):
    rows: np.ndarray
    """A mask of the rows that are not other events."""
    kept: list[str]
    """The types kept; empty if no choice was made."""
    left_out: dict[str, int]


def select_events(
    events: Labels | None, intact: np.ndarray, column: str | None, options: ReadOptions
) -> EventSelection:
    """The one place where rows are filtered by type. A row that is not `intact` has no type to go by, and stays."""
    if events is None or options.keeps_all_events or not intact.any():
        return EventSelection(np.ones(len(intact), bool), [], {})
    counts = np.bincount(events.numbers if intact.all() else events.numbers[intact], minlength=len(events.texts))
    present = np.flatnonzero(counts)[: MAX_EVENT_TYPES + 1]
    tally = zip(events.texts.gather(present).to_list(), counts[present].tolist(), strict=True)
    found = dict(sorted(tally, key=lambda pair: (-pair[1], pair[0])))
    kept = _choose_types(list(found), quoted(column), options)
    left_out = {event: count for event, count in found.items() if event not in kept}
    return EventSelection(events.rows_with(kept) | ~intact, kept, left_out)


def _choose_types(found: list[str], column: str, options: ReadOptions) -> list[str]:
    if len(found) > MAX_EVENT_TYPES:
        raise InputError(
            f"{column} has over {MAX_EVENT_TYPES:,} event types: pass --event-col, or --events {ALL_EVENTS}"
        )
    if not options.events:
        if views := first_matches(found, VIEW_EVENTS):
            return views
        raise InputError(
            f"none of the events in {column} is known to be a view: "
            f"choose among {listing(found)} with --events, pass --events {ALL_EVENTS}, "
            "or name another column with --event-col"
        )
    present = {event.casefold() for event in found}
    if absent := [event for event in options.events if event.strip().casefold() not in present]:
        raise InputError(f"--events {quoted(absent[0])} is not in {column}, which has {listing(found)}")
    asked = {event.strip().casefold() for event in options.events}
    return [event for event in found if event.casefold() in asked]
