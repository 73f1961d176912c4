"""Turns posted clicks into the engine's next batch, as far as the limits allow."""

from collections import deque
from collections.abc import Sequence
from http import HTTPStatus

import numpy as np

from nextclick.recommenders.interface import MAX_ITEMS
from nextclick.simulator.engine.engine import Engine
from nextclick.simulator.engine.messages import Clicks
from nextclick.simulator.times import SECOND
from nextclick.streams.http.clocks import Clock
from nextclick.streams.http.limits import Limits
from nextclick.streams.http.messages import Click, Reason, Refusal


class Intake:
    def __init__(self, engine: Engine, clock: Clock, limits: Limits, gap: int) -> None:
        self.item_numbers = {item: number for number, item in enumerate(engine.item_ids)}
        self._engine = engine
        self._clock = clock
        self._limits = limits
        self._gap = gap
        self._most_items = min(len(engine.item_ids) + limits.new_items, MAX_ITEMS)
        self._marks = deque([(engine.time, engine.next_seq)])  # about one a second, back to one gap ago

    def admit(self, posted: Sequence[Click]) -> tuple[Clicks, dict[int, Refusal]]:
        """The batch, which the engine must take next, and the refusals by place in `posted`."""
        engine, limits, numbers = self._engine, self._limits, self.item_numbers
        click_room = limits.recent_clicks - self._count_recent_clicks()
        session_room = limits.sessions - engine.progress.open_sessions
        is_crowded = session_room < len(posted)
        visitors: list[str] = []
        newcomers: set[str] = set()
        items, times, new_item_ids, refusals = [], [], [], {}
        for place, click in enumerate(posted):
            visitor, item = str(click.session), str(click.item)
            try:
                time = self._clock.stamp(click.time)
                if len(visitors) >= click_room:
                    raise _full("recent_clicks", f"{limits.recent_clicks:,} recent clicks are held")
                if item not in numbers and len(numbers) >= self._most_items:
                    problem = f"the item is unknown, and the limit of {limits.new_items:,} new items is reached"
                    raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "new_items", problem)
                if is_crowded and visitor not in newcomers and not engine.is_open(visitor, time):
                    if len(newcomers) >= session_room:
                        raise _full("sessions", f"{limits.sessions:,} sessions are open")
                    newcomers.add(visitor)
            except Refusal as refusal:
                refusals[place] = refusal.with_traceback(None)  # which would hold this frame in a cycle
                continue
            if item not in numbers:
                numbers[item] = len(numbers)
                new_item_ids.append(item)
            visitors.append(visitor)
            items.append(numbers[item])
            times.append(time)
        arrays = np.array(items, np.int32), np.array(times, np.int64), np.ones(len(items), np.bool_)
        return Clicks(engine.next_seq, visitors, *arrays, new_item_ids), refusals

    def _count_recent_clicks(self) -> int:
        marks, now, next_seq = self._marks, self._engine.time, self._engine.next_seq
        if now - marks[-1][0] >= SECOND:
            marks.append((now, next_seq))
        while len(marks) > 1 and marks[0][0] < now - self._gap:
            marks.popleft()
        return next_seq - marks[0][1]


def _full(reason: Reason, state: str) -> Refusal:
    return Refusal(HTTPStatus.SERVICE_UNAVAILABLE, reason, f"{state}, which is the limit")
