"""Choosing the kinds of event that count as clicks."""

from nextclick.errors import InputError
from nextclick.simulator.logs.columns import first_matches
from nextclick.simulator.logs.layouts import VIEW_EVENTS
from nextclick.simulator.logs.options import ALL_EVENTS, ReadOptions
from nextclick.simulator.logs.wording import listing, quoted

MAX_EVENT_TYPES = 10_000


def choose_events(found: list[str], column: str, options: ReadOptions) -> list[str]:
    """Which of the event types in the log to keep."""
    if len(found) > MAX_EVENT_TYPES:
        raise InputError(
            f"{quoted(column)} has over {MAX_EVENT_TYPES:,} event types: pass --event-col, or --events {ALL_EVENTS}"
        )
    if not options.events:
        if views := first_matches(found, VIEW_EVENTS):
            return views
        raise InputError(
            f"none of the events in {quoted(column)} is known to be a view: "
            f"choose among {listing(found)} with --events, or pass --events {ALL_EVENTS}"
        )
    present = {event.casefold() for event in found}
    if absent := [event for event in options.events if event.strip().casefold() not in present]:
        raise InputError(f"--events {quoted(absent[0])} is not in {quoted(column)}, which has {listing(found)}")
    asked = {event.strip().casefold() for event in options.events}
    return [event for event in found if event.casefold() in asked]
