"""From bundles and the user's options to a service."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from nextclick.errors import InputError
from nextclick.simulator.endless.rules import endless_plan, endless_rules
from nextclick.simulator.endless.totals import EndlessTotals
from nextclick.simulator.events.item_table import ItemTable
from nextclick.simulator.events.vocabulary import Vocabulary
from nextclick.simulator.models.fitting import Resources, start_engine
from nextclick.simulator.models.named import NamedModel, name_models
from nextclick.simulator.protocol.history import History
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.replaying.items import choose_item_table
from nextclick.simulator.replaying.options import Options, rules_of
from nextclick.simulator.stored import State
from nextclick.streams.http.clocks import Clock, EventClock, WallClock
from nextclick.streams.http.limits import Limits
from nextclick.streams.http.service import Service

ClockName = Literal["wall", "event"]


class ServerSetup(NamedTuple):
    history: History
    models: list[NamedModel]
    clock: ClockName
    limits: Limits
    names_items: bool = False
    """Whether `--items` was given."""
    item_problem: str | None = None
    """Why its file cannot be used. The server then starts only if it has kept an earlier table."""

    @classmethod
    def of(cls, bundles: Sequence[Path], options: Options, clock: ClockName, limits: Limits) -> "ServerSetup":
        """The bundle with the latest cut gives the history, and the defaults for `options`."""
        models = name_models(bundles)
        latest = max((model.bundle.history for model in models if model.bundle), key=lambda history: history.cut)
        items = options.get("items")
        item_table = None
        item_problem = None
        try:
            item_table = choose_item_table(items, latest, latest.log.item_ids)
        except InputError as error:
            item_problem = str(error)
        log = replace(latest.log, item_table=item_table)
        history = History(log, latest.cut, _served_rules(latest.rules, options, models))
        history = replace(history, rules=endless_rules(history, models))
        return cls(history, models, clock, limits, items is not None, item_problem)

    def falling_back_on(self, kept: ItemTable | None, is_restart: bool) -> "ServerSetup":
        """With a state folder's item table, unless `--items` gives a good one, or a new bundle brings its own."""
        log = self.history.log
        has_own = self.item_problem is None if self.names_items else log.item_table and not is_restart
        if kept is None or has_own:
            return self
        kept = replace(kept, notes=("The item table is the state folder's; --items gives another, or none.",))
        return self._replace(history=replace(self.history, log=replace(log, item_table=kept)))

    def start(self, resources: Resources, state: State | None = None) -> Service:
        """At the cut, or from a `Service.state` of the same setup."""
        history = self.history
        if self.item_problem and history.log.item_table is None:
            raise InputError(self.item_problem)
        engine = start_engine(history, self.models, resources, state["engine"] if state else None).engine
        totals = EndlessTotals(endless_plan(history), list(engine.models), Vocabulary.of(history.log, engine.item_ids))
        service = Service(engine, totals, self._new_clock(), self.limits)
        service.item_problem = self.item_problem
        if state:
            service.restore(state)
        return service

    def _new_clock(self) -> Clock:
        rules = self.history.rules
        if self.clock == "wall":
            return WallClock(self.history.cut, rules.gap or 0)
        return EventClock(self.history.cut, rules, self.limits.jump)


def _served_rules(stored: Rules, options: Options, named_models: Sequence[NamedModel]) -> Rules:
    if stored.protocol == "live":
        return rules_of(options, named_models)
    gap = rules_of({"gap": options.get("gap")}).gap  # the published protocol has none, but a server's sessions must end
    return msgspec.structs.replace(rules_of(options | {"gap": None}, named_models), gap=gap)
