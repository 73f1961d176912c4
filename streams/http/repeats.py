"""`--collapse-repeats` for clicks that come one by one. It drops those that the reader drops from a log."""

from collections import OrderedDict
from dataclasses import dataclass

import numpy as np

from nextclick.simulator.scoring.graded_engine import GradedEngine
from nextclick.simulator.stored import State


@dataclass(slots=True)
class LastClick:
    item: str
    time: int  # of its latest repeat, if it has any
    lists: np.ndarray | None = None  # int32[models, k]: what it got; None for a click of the history


class RepeatFilter:
    """Remembers each session's last click for one gap, so that a repeat gets the list that will be graded."""

    def __init__(self, engine: GradedEngine, gap: int) -> None:
        self._engine = engine
        self._gap = gap
        self._last_clicks: OrderedDict[str, LastClick] = OrderedDict()  # the oldest first
        self._unanswered: list[LastClick] = []

    def repeated(self, session: str, item: str, time: int) -> LastClick | None:
        """The click that this one repeats. If there is none, this one must go into the engine's next batch."""
        self._forget_before(time - self._gap)
        last = self._last_clicks.pop(session, None) or self._from_history(session, time)
        if last and last.item == item:
            last.time = time
            self._last_clicks[session] = last
            return last
        self._last_clicks[session] = LastClick(item, time)
        self._unanswered.append(self._last_clicks[session])
        return None

    def remember(self, lists: np.ndarray) -> None:
        """Takes the engine's lists for that batch."""
        for click, served in zip(self._unanswered, lists, strict=True):
            click.lists = served.copy()  # a view would keep the whole batch
        self._unanswered.clear()

    def state(self) -> State:
        """The lists as bytes, since a snapshot stores each array apart."""
        return {
            session: (last.item, last.time, None if last.lists is None else last.lists.tobytes())
            for session, last in self._last_clicks.items()
        }

    def restore(self, state: State) -> None:
        for session, (item, time, lists) in state.items():
            served = None if lists is None else np.frombuffer(lists, np.int32).reshape(len(self._engine.models), -1)
            self._last_clicks[session] = LastClick(item, time, served)

    def _from_history(self, session: str, time: int) -> LastClick | None:
        items = self._engine.open_items(session, time)
        return LastClick(self._engine.item_ids[items[-1]], time) if items else None

    def _forget_before(self, time: int) -> None:
        while self._last_clicks and next(iter(self._last_clicks.values())).time < time:
            self._last_clicks.popitem(last=False)
