"""The clicks that models are fitted on."""

from collections.abc import Iterator
from dataclasses import dataclass

from nextclick.recommenders.interface import Sessions, Update
from nextclick.simulator.events.log import Log
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.sessions import LogSessions


@dataclass(frozen=True)
class History:
    log: Log
    cut: int
    rules: Rules

    def as_update(self) -> Update:
        """The sessions that a model is fitted on."""
        sessions = self._sessions()
        first = 0 if self.rules.keep is None else sessions.count_ending_before(self.cut - self.rules.keep)
        return self.update_of(sessions.packed(first, sessions.size))

    def in_parts(self) -> "HistoryParts":
        """The same without `keep`, never all in memory at once."""
        assert self.rules.keep is None
        return HistoryParts(self, self._sessions())

    def until(self, cut: int) -> "History":
        """The history as it stood at an earlier cut."""
        return self if cut >= self.cut else History(self.log.before(cut), cut, self.rules)

    def _sessions(self) -> LogSessions:
        """Under the published protocol no pause ends a session."""
        return LogSessions(self.log, self.rules.gap if self.rules.protocol == "live" else None)

    def update_of(self, sessions: Sessions) -> Update:
        return Update(sessions, 0, self.cut, len(self.log.item_ids))


class HistoryParts:
    """`History.as_update` as the sessions that have ended by the cut, in parts, and then those that are open."""

    def __init__(self, history: History, sessions: LogSessions) -> None:
        self._history = history
        self._sessions = sessions
        self._n_ended = sessions.count_ending_before(history.cut - (history.rules.gap or 0))
        self.still_open = history.update_of(sessions.packed(self._n_ended, sessions.size))

    def ended(self) -> Iterator[Update]:
        return map(self._history.update_of, self._sessions.parts(self._n_ended))

    def __iter__(self) -> Iterator[Update]:
        yield from self.ended()
        yield self.still_open
