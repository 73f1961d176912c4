"""Deciding which column plays which role."""

import re
import unicodedata
from collections.abc import Sequence

from nextclick.errors import InputError
from nextclick.simulator.logs.layouts import DATE_NAMES, LAYOUTS, USUAL_NAMES, Columns
from nextclick.simulator.logs.options import ReadOptions
from nextclick.simulator.logs.wording import listing


def choose_columns(names: list[str], options: ReadOptions) -> tuple[Columns, str | None]:
    """The user's choices, then a known layout's, then the usual names; and the layout's name."""
    chosen = {role: _named(names, role, name) for role, name in _asked(options).items()}
    if len(set(chosen.values())) < len(chosen):
        raise InputError(f"{' and '.join(f'--{role}-col' for role in chosen)} must name different columns")
    layout, known = _known_layout(names)
    if chosen.get("time", known.get("time")) != known.get("time"):
        known.pop("offset", None)
    chosen |= {role: name for role, name in known.items() if role not in chosen and name not in chosen.values()}
    for role in USUAL_NAMES:
        if role not in chosen and (name := _usual(names, role, taken=list(chosen.values()))):
            chosen[role] = name
    if options.events and "event" not in chosen and not options.keeps_all_events:
        raise InputError(f"--events needs an event column: name one of {listing(names)} with --event-col")
    if missing := [role for role in ("session", "item", "time") if role not in chosen]:
        flags = " and ".join(f"--{role}-col" for role in missing)
        raise InputError(f"no {' or '.join(missing)} column was recognised among {listing(names)}: pass {flags}")
    if dates := [name for name in _matches(names, DATE_NAMES) if name not in chosen.values()]:
        chosen["date"] = dates[0]
    if twice := [name for name in chosen.values() if names.count(name) > 1]:
        raise InputError(f"two columns are called {twice[0]!r}: rename one")
    return Columns(**chosen), layout


def count_roles(names: list[str], options: ReadOptions) -> int:
    """How much these names look like a log's header."""
    plain_names, asked = set(map(plain, names)), _asked(options)
    return sum(
        not plain_names.isdisjoint([plain(asked[role])] if role in asked else " ".join(groups).split())
        for role, groups in USUAL_NAMES.items()
    )


def plain(name: str) -> str:
    """`Session ID`, `session_id` and `session_id:token` are one name."""
    return re.sub(r":(token|float)$|[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def first_matches(names: Sequence[str], groups: Sequence[str]) -> list[str]:
    """The names in the first group that has any."""
    return next((found for group in groups if (found := _matches(names, group))), [])


def _matches(names: Sequence[str], group: str) -> list[str]:
    wanted = group.split()
    return [name for name in names if plain(name) in wanted]


def _asked(options: ReadOptions) -> dict[str, str]:
    asked = {role: getattr(options, f"{role}_col") for role in USUAL_NAMES}
    return {role: name for role, name in asked.items() if name is not None}


def _named(names: list[str], role: str, name: str) -> str:
    found = [name] if name in names else [other for other in names if plain(other) == plain(name)]
    if len(found) != 1:
        raise InputError(f"--{role}-col {name!r} is not one of its columns, which are {listing(names)}")
    return found[0]


def _known_layout(names: list[str]) -> tuple[str | None, dict[str, str]]:
    for layout in LAYOUTS:
        found = {role: _matches(names, plain(name)) for role, name in layout.columns.by_role().items()}
        if all(len(matches) == 1 for matches in found.values()):
            return layout.name, {role: matches[0] for role, matches in found.items()}
    return None, {}


def _usual(names: list[str], role: str, taken: list[str]) -> str | None:
    found = first_matches([name for name in dict.fromkeys(names) if name not in taken], USUAL_NAMES[role])
    if len(found) > 1:
        raise InputError(f"the {role} column could be any of {listing(found)}: choose with --{role}-col")
    return found[0] if found else None
