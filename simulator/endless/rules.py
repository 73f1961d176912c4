"""A run with no end must forget, or its memory would grow for ever."""

from collections.abc import Sequence

import msgspec

from nextclick.recommenders.simple import SimpleRecommender
from nextclick.recommenders.spec import model_class
from nextclick.simulator.events.times import DAY, MAX_DAYS
from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.protocol.history import History
from nextclick.simulator.protocol.plan import Plan
from nextclick.simulator.protocol.rules import Rules

_GRACE_DAYS = 30


def endless_rules(history: History, named_models: Sequence[NamedModel]) -> Rules:
    """The history's rules, with a `keep` if its models learn and it has none.

    If a model cannot forget, `keep` is the longest there is: the engine must still hold its sessions for a snapshot.
    """
    rules = history.rules
    if rules.frozen or rules.keep is not None:
        return rules
    can_forget = not any(issubclass(model_class(named.spec.name), SimpleRecommender) for named in named_models)
    return msgspec.structs.replace(rules, keep=kept_for(history) if can_forget else MAX_DAYS * DAY)


def kept_for(history: History) -> int:
    """The rules' `keep`, or else the history's span in whole days, and 30 days more."""
    if history.rules.keep is not None:
        return history.rules.keep
    span = max(history.cut - int(history.log.times[0]), history.rules.gap or 0)
    return min(-(-span // DAY) + _GRACE_DAYS, MAX_DAYS) * DAY


def endless_plan(history: History) -> Plan:
    """It plans no clicks, as their number is unknown."""
    cut = history.cut
    log = history.log
    card = log.item_table.card if log.item_table else None
    return Plan(
        rules=history.rules,
        cut=cut,
        start=cut,
        end=cut,
        first_seq=len(log),
        clicks=0,
        log_digest=log.digest,
        item_table=card,
    )
