"""From bundles and the user's options to a service."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import msgspec

from nextclick.simulator.entrants import Entrant, enter
from nextclick.simulator.fitting import Resources, start_engine
from nextclick.simulator.options import Options, rules_of
from nextclick.simulator.rules import Rules
from nextclick.simulator.runs.plan import Catalogue
from nextclick.streams.http.clocks import EventClock, WallClock
from nextclick.streams.http.limits import Limits
from nextclick.streams.http.service import Service

ClockName = Literal["wall", "event"]


def load_service(
    bundles: Sequence[Path], options: Options, clock: ClockName, limits: Limits, resources: Resources
) -> Service:
    """The bundle with the latest cut gives the history, and the defaults for `options`."""
    entrants = enter(bundles)
    latest = max((entrant.bundle.history for entrant in entrants if entrant.bundle), key=lambda history: history.cut)
    history = replace(latest, rules=_served_rules(latest.rules, options, entrants))
    engine = start_engine(history, entrants, resources).engine
    cut, gap = history.cut, history.rules.gap or 0
    timekeeper = WallClock(cut, gap) if clock == "wall" else EventClock(cut, history.rules, limits.jump)
    return Service(engine, Catalogue.of(history, engine.item_ids), timekeeper, limits)


def _served_rules(stored: Rules, options: Options, entrants: Sequence[Entrant]) -> Rules:
    if stored.protocol == "live":
        return rules_of(options, entrants)
    gap = rules_of({"gap": options.get("gap")}).gap  # the published protocol has none, but a server's sessions must end
    return msgspec.structs.replace(rules_of(options | {"gap": None}, entrants), gap=gap)
