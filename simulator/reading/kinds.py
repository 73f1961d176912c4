"""Choosing the kinds of event that count as clicks, as carts and as purchases."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nextclick.errors import InputError
from nextclick.simulator.events.batch import CART, KINDS, PURCHASE, VIEW
from nextclick.simulator.events.numbering import count_each, look_up
from nextclick.simulator.reading.columns import first_matches, plain
from nextclick.simulator.reading.labels import Labels
from nextclick.simulator.reading.layouts import CART_EVENTS, PURCHASE_EVENTS, VIEW_EVENTS
from nextclick.simulator.reading.options import ALL_EVENTS, ReadOptions
from nextclick.simulator.wording import listing, quoted

MAX_EVENT_TYPES = 10_000
_USUAL_OUTCOMES = {CART: CART_EVENTS.split(), PURCHASE: PURCHASE_EVENTS.split()}


class EventSelection(NamedTuple):
    rows: np.ndarray
    """A mask of the rows that are not other events."""
    kept: list[str]
    """The types kept; empty if no choice was made."""
    others: dict[str, int]
    """The rows of each other type."""
    outcomes: dict[str, int]
    """The other types that are carts or purchases, each with its place in KINDS."""

    def outcome_kinds(self, events: Labels) -> np.ndarray:
        """uint8[n]: each row's kind if it is a cart or a purchase, and otherwise VIEW."""
        by_type = np.array([self.outcomes.get(event, VIEW) for event in events.texts], np.uint8)
        return look_up(by_type, events.numbers)


def kind_of(event: str, options: ReadOptions) -> int | None:
    """CART or PURCHASE for an event type that is one. A type that the user counts as a click is neither."""
    if options.keeps_all_events or is_among(event, options.events):
        return None
    named = _named_outcomes(options)
    for kind, types in named.items():
        if is_among(event, types):
            return kind
    return next((kind for kind, usual in _USUAL_OUTCOMES.items() if not named[kind] and plain(event) in usual), None)


def select_events(
    events: Labels | None, intact: np.ndarray, column: str | None, options: ReadOptions, weights: np.ndarray | None
) -> EventSelection:
    """The one place where rows are filtered by type. A row that is not `intact` has no type to go by, and stays.

    `weights` says how many rows each stands for.
    """
    if options.keeps_all_events and (options.cart_events or options.purchase_events):
        raise InputError(f"--events {ALL_EVENTS} makes every row a click, which leaves no carts or purchases")
    if events is None or options.keeps_all_events or not intact.any():
        return EventSelection(np.ones(len(intact), bool), [], {}, {})
    counts = count_each(events.numbers, len(events.texts), intact if weights is None else intact * weights)
    present = np.flatnonzero(counts)[: MAX_EVENT_TYPES + 1]
    tally = zip(events.texts.gather(present).to_list(), counts[present].tolist(), strict=True)
    found = dict(sorted(tally, key=lambda pair: (-pair[1], pair[0])))
    kept = _choose_types(list(found), quoted(column), options)
    others = {event: count for event, count in found.items() if event not in kept}
    _check_named_outcomes(list(found), kept, quoted(column), options)
    outcomes = {event: kind for event in others if (kind := kind_of(event, options))}
    return EventSelection(events.rows_with(kept) | ~intact, kept, others, outcomes)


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
    _require_present("--events", options.events, found, column)
    return [event for event in found if is_among(event, options.events)]


def _named_outcomes(options: ReadOptions) -> dict[int, tuple[str, ...]]:
    return {CART: options.cart_events, PURCHASE: options.purchase_events}


def _check_named_outcomes(found: list[str], clicks: list[str], column: str, options: ReadOptions) -> None:
    taken = list(clicks)
    for kind, types in _named_outcomes(options).items():
        option = f"--{KINDS[kind]}-events"
        _require_present(option, types, found, column)
        if twice := [event for event in types if is_among(event, taken)]:
            raise InputError(f"{option} {quoted(twice[0])} is a click or a cart already: a type has one meaning")
        taken += types


def _require_present(option: str, asked: Sequence[str], found: list[str], column: str) -> None:
    if absent := [event for event in asked if not is_among(event, found)]:
        raise InputError(f"{option} {quoted(absent[0])} is not in {column}, which has {listing(found)}")


def is_among(event: str, types: Sequence[str]) -> bool:
    return any(event.strip().casefold() == other.strip().casefold() for other in types)
