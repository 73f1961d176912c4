"""`--collapse-repeats` on a topic."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence

from nextclick.simulator.events.batch import Events
from nextclick.simulator.events.rows import EventRow, rows_of
from nextclick.simulator.protocol.history import History


class ReloadFilter:
    """Remembers each session's last click for one gap."""

    def __init__(self, gap: int, last_clicks: Iterable[Sequence]) -> None:
        """`last_clicks` has a session, an item and a time for each, oldest first, as `state` gives them."""
        self._gap = gap
        self._last_clicks: OrderedDict[object, tuple[object, int]] = OrderedDict()
        for session, item, time in last_clicks:
            self.is_reload(EventRow(session, item, time), time)

    @staticmethod
    def state_at_cut(history: History, gap: int) -> list:
        return history.log.to_frame()[history.log.index_at(history.cut - gap) :].rows()

    def state(self) -> list:
        return [[session, item, time] for session, (item, time) in self._last_clicks.items()]

    def remember(self, clicks: Events) -> None:
        for row in rows_of(clicks):
            self.is_reload(row, row.time)

    def is_reload(self, row: EventRow, time: int) -> bool:
        """Whether it is a click on the item that its session has just clicked. Times must not run backwards."""
        if not row.is_click:
            return False
        last_clicks = self._last_clicks
        while last_clicks and next(iter(last_clicks.values()))[1] < time - self._gap:
            last_clicks.popitem(last=False)
        last = last_clicks.pop(row.session, None)
        last_clicks[row.session] = (row.item, time)
        return last is not None and last[0] == row.item
