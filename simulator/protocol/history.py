"""The clicks that models are fitted on."""

from dataclasses import dataclass

from nextclick.recommenders.interface import Update
from nextclick.simulator.events.log import Log
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.sessions import group_sessions


@dataclass(frozen=True)
class History:
    log: Log
    cut: int
    rules: Rules

    def as_update(self) -> Update:
        """The sessions that a model is fitted on. Under the published protocol no pause ends a session."""
        sessions = group_sessions(self.log, self.rules.gap if self.rules.protocol == "live" else None)
        if self.rules.keep is not None:
            sessions = sessions.ending_from(self.cut - self.rules.keep).packed()
        return Update(sessions, 0, self.cut, len(self.log.item_ids))

    def until(self, cut: int) -> "History":
        """The history as it stood at an earlier cut."""
        return self if cut >= self.cut else History(self.log.before(cut), cut, self.rules)
