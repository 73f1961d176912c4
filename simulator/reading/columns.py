"""Deciding which column plays which role."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache

from nextclick.errors import InputError
from nextclick.simulator.reading.layouts import (
    EXTRA_NAMES,
    LAYOUTS,
    OTHER_EVENTS,
    PRICE_NAMES,
    SESSION_NAMES,
    USUAL_NAMES,
    VIEW_EVENTS,
    Columns,
)
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.wording import listing

REQUIRED_ROLES = ("session", "item", "time")
_NAMEABLE_ROLES = (*USUAL_NAMES, "visitor", "price")


class UnknownColumnsError(InputError):
    """No column was found for a role that every log needs."""


def choose_columns(
    names: list[str], options: ReadOptions, guess_event: Callable[[], str | None] = lambda: None
) -> tuple[Columns, str | None]:
    """The user's choices, then a known layout's, then the usual names; and the layout's name.

    `guess_event` is asked for the event column if no name says which that is.
    """
    chosen = {role: find_column(names, name, f"--{role}-col") for role, name in _asked(options).items()}
    if len(set(chosen.values())) < len(chosen):
        raise InputError(f"{' and '.join(f'--{role}-col' for role in chosen)} must name different columns")
    layout, known = _known_layout(names)
    chosen |= {role: name for role, name in known.items() if role not in chosen and name not in chosen.values()}
    for role in USUAL_NAMES | EXTRA_NAMES:
        if role not in chosen and (name := _usual(names, role, chosen)):
            chosen[role] = name
    spare = set(names) - set(chosen.values())
    if "event" not in chosen and spare and (name := guess_event()) and name in spare:
        chosen["event"] = name
    _check_choice(names, chosen, options)
    if "event" in chosen and not options.keeps_all_events:
        chosen = _outcome_columns(names, chosen["item"]) | chosen
    return Columns(**chosen), layout


def column_of_events(values: Mapping[str, Collection[str]]) -> str | None:
    """The first column whose values name both a view and another kind of event."""
    for name, found in values.items():
        if len(found) <= 30 and first_matches(found, VIEW_EVENTS) and first_matches(found, OTHER_EVENTS):
            return name
    return None


def names_sessions(name: str) -> bool:
    """Whether a session column is named for sessions, and not for the visitors who have them."""
    return "sess" in plain(name) or bool(first_matches([name.rpartition(".")[2]], SESSION_NAMES))


def count_roles(names: list[str], options: ReadOptions) -> int:
    """How much these names look like a log's header."""
    plain_names = set(map(plain, names))
    asked = _asked(options)
    return sum(
        not plain_names.isdisjoint([plain(asked[role])] if role in asked else " ".join(groups).split())
        for role, groups in USUAL_NAMES.items()
    )


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """`Session ID`, `session_id` and `session_id:token` are one name."""
    return re.sub(r":(token|float)$|[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def first_matches(names: Collection[str], groups: Sequence[str]) -> list[str]:
    """The names in the first group that has any."""
    return next((found for group in groups if (found := _matches(names, group))), [])


def _matches(names: Iterable[str], group: str) -> list[str]:
    wanted = group.split()
    return [name for name in names if plain(name) in wanted]


def _asked(options: ReadOptions) -> dict[str, str]:
    asked = {role: getattr(options, f"{role}_col") for role in _NAMEABLE_ROLES}
    return {role: name for role, name in asked.items() if name is not None}


def find_column(names: list[str], name: str, option: str) -> str:
    """The column that the user named with this option."""
    found = [name] if name in names else [other for other in names if plain(other) == plain(name)]
    if len(found) != 1:
        nested = [other for other in names if f".{name}." in f".{other}."]
        choices = f"but it has {listing(nested)}" if nested else f"which are {listing(names)}"
        raise InputError(f"{option} {name!r} is not one of its columns, {choices}")
    return found[0]


def _known_layout(names: list[str]) -> tuple[str | None, dict[str, str]]:
    for layout in LAYOUTS:
        marks = layout.marks.split() or layout.columns.values()
        if all(_matches(names, " ".join(map(plain, mark.split("|")))) for mark in marks):
            found = {role: first_matches(names, [*map(plain, own.split())]) for role, own in layout.columns.items()}
            return layout.name, {role: matches[0] for role, matches in found.items() if len(matches) == 1}
    return None, {}


def _usual(names: list[str], role: str, chosen: dict[str, str]) -> str | None:
    """A whole name counts first, and then the end of a nested one, such as `properties.sku`."""
    groups = (USUAL_NAMES | EXTRA_NAMES)[role]
    free = [name for name in dict.fromkeys(names) if name not in chosen.values()]
    found = first_matches(free, groups)
    if not found:
        if role not in REQUIRED_ROLES:  # `device.type` is no event type: it does not lie beside the time
            free = [name for name in free if name.rpartition(".")[0] == chosen.get("time", "").rpartition(".")[0]]
        found = _nested_matches(free, groups)
    if len(found) > 1 and role in USUAL_NAMES:
        raise InputError(f"the {role} column could be any of {listing(found)}: choose with --{role}-col")
    return found[0] if found else None


def _nested_matches(names: list[str], groups: Sequence[str]) -> list[str]:
    endings = {name: [name[dot.end() :] for dot in re.finditer(r"\.", name)] for name in names}
    for group in groups:
        if found := [name for name in names if _matches(endings[name], group)]:
            return found
    return []


def _outcome_columns(names: list[str], item: str) -> dict[str, str]:
    """The price beside the item, and the list of products that Segment's orders have in place of one item."""
    parent, dot, field = item.rpartition(".")
    beside = {name.rpartition(".")[2]: name for name in names if name.rpartition(".")[0] == parent}
    prices = first_matches(beside, PRICE_NAMES)
    found = {"price": beside[prices[0]]} if prices else {}
    if (basket := f"{parent}{dot}products.{field}") in names:
        found["basket"] = basket
        if (price := f"{parent}{dot}products.price") in names:
            found["basket_price"] = price
    return found


def _check_choice(names: list[str], chosen: dict[str, str], options: ReadOptions) -> None:
    if missing := [role for role in REQUIRED_ROLES if role not in chosen]:
        flags = " and ".join(f"--{role}-col" for role in missing)
        cure = f"pass {flags}" if len(names) >= len(REQUIRED_ROLES) else "a log needs a session, an item and a time"
        raise UnknownColumnsError(f"no {' or '.join(missing)} column was recognised among {listing(names)}: {cure}")
    event_options = {
        "--events": options.events and not options.keeps_all_events,
        "--cart-events": options.cart_events,
        "--purchase-events": options.purchase_events,
    }
    for option, is_given in event_options.items():
        if is_given and "event" not in chosen:
            raise InputError(f"{option} needs an event column: name one of {listing(names)} with --event-col")
    if twice := [name for role, name in chosen.items() if role in USUAL_NAMES and names.count(name) > 1]:
        raise InputError(f"two columns are called {twice[0]!r}: rename one")
