"""From bundles and the user's options to a service."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import msgspec

from nextclick.simulator.events.vocabulary import Vocabulary
from nextclick.simulator.models.fitting import Resources, start_engine
from nextclick.simulator.models.named import NamedModel, name_models
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.replaying.items import choose_item_table
from nextclick.simulator.replaying.options import Options, rules_of
from nextclick.streams.http.clocks import EventClock, WallClock
from nextclick.streams.http.limits import Limits
from nextclick.streams.http.service import Service

ClockName = Literal["wall", "event"]


def load_service(
    bundles: Sequence[Path], options: Options, clock: ClockName, limits: Limits, resources: Resources
) -> Service:
    """The bundle with the latest cut gives the history, and the defaults for `options`."""
    named_models = name_models(bundles)
    latest = max(
        (named_model.bundle.history for named_model in named_models if named_model.bundle),
        key=lambda history: history.cut,
    )
    item_table = choose_item_table(options.get("items"), latest, latest.log.item_ids)
    history = replace(
        latest, log=replace(latest.log, item_table=item_table), rules=_served_rules(latest.rules, options, named_models)
    )
    engine = start_engine(history, named_models, resources).engine
    cut, gap = history.cut, history.rules.gap or 0
    timekeeper = WallClock(cut, gap) if clock == "wall" else EventClock(cut, history.rules, limits.jump)
    return Service(engine, Vocabulary.of(history.log, engine.item_ids), timekeeper, limits)


def _served_rules(stored: Rules, options: Options, named_models: Sequence[NamedModel]) -> Rules:
    if stored.protocol == "live":
        return rules_of(options, named_models)
    gap = rules_of({"gap": options.get("gap")}).gap  # the published protocol has none, but a server's sessions must end
    return msgspec.structs.replace(rules_of(options | {"gap": None}, named_models), gap=gap)
