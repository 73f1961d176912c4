"""Turns posted clicks into the engine's next batch, as far as the limits allow."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import NamedTuple

import numpy as np

from nextclick.recommenders.interface import MAX_ITEMS, RECENT_CLICKS
from nextclick.simulator.events.batch import Events
from nextclick.simulator.events.times import SECOND
from nextclick.simulator.scoring.graded_engine import GradedEngine
from nextclick.streams.http.clocks import Clock, claimed_time
from nextclick.streams.http.limits import Limits
from nextclick.streams.http.messages import Click, Reason, Refusal
from nextclick.streams.http.repeats import LastClick, RepeatFilter


class Unrecorded(NamedTuple):
    """Events of one visitor that the engine has not taken. The last one gets its list as a prefix does."""

    visitor: str
    items: list[str]
    time: int


Outcome = int | LastClick | Unrecorded | Refusal
"""What became of a posted click. A number is its row in the batch, and a `LastClick` is the one that it repeats."""


@dataclass(slots=True)
class _Batch:
    click_room: int
    session_room: int
    is_crowded: bool  # the session limit may be reached in this batch
    newcomers: set[str] = field(default_factory=set)
    visitors: list[str] = field(default_factory=list)
    items: list[int] = field(default_factory=list)
    times: list[int] = field(default_factory=list)
    new_item_ids: list[str] = field(default_factory=list)


class Intake:
    """A click whose time is in doubt is held back, and joins the batch of the click that settles the doubt."""

    def __init__(self, engine: GradedEngine, clock: Clock, limits: Limits, gap: int) -> None:
        self.item_numbers = {item: number for number, item in enumerate(engine.item_ids)}
        self.repeats = RepeatFilter(engine, gap) if engine.rules.collapse_repeats else None
        self._engine = engine
        self._clock = clock
        self._limits = limits
        self._gap = gap
        self._most_items = min(len(engine.item_ids) + limits.new_items, MAX_ITEMS - RECENT_CLICKS)  # room for the held
        self._marks = deque([(engine.time, engine.next_seq)])  # about one a second, back to one gap ago
        self._held: list[tuple[str, int]] = []  # items and claimed times
        self._held_visitor = ""

    def admit(self, posted: Sequence[Click]) -> tuple[Events, list[Outcome]]:
        """The batch, which the engine must take next, and the outcomes. They stop at the first click that is held."""
        click_room = self._limits.recent_clicks - self._count_recent_clicks()
        session_room = self._limits.sessions - self._engine.progress.open_sessions
        batch = _Batch(click_room, session_room, is_crowded=session_room < len(posted))
        outcomes: list[Outcome] = []
        for click in posted:
            visitor = str(click.session)
            item = str(click.item)
            try:
                time = self._clock.stamp(click.time, visitor)
                if self._held and (time is not None or not self._stays_held(visitor)):
                    self._release(batch)
                self._require_room(batch, visitor, item)
            except Refusal as refusal:
                outcomes.append(refusal.with_traceback(None))  # which would hold this frame in a cycle
                continue
            if time is None:
                outcomes.append(self._hold(visitor, item, claimed_time(click.time)))
                break
            outcomes.append(self._record(batch, visitor, item, time))
        items = np.array(batch.items, np.int32)
        times = np.array(batch.times, np.int64)
        scored = np.ones(len(items), np.bool_)
        return Events(self._engine.next_seq, batch.visitors, items, times, scored, batch.new_item_ids), outcomes

    def _require_room(self, batch: _Batch, visitor: str, item: str) -> None:
        limits = self._limits
        if len(batch.visitors) >= batch.click_room:
            raise _full("recent_clicks", f"{limits.recent_clicks:,} recent clicks are held")
        if item not in self.item_numbers and len(self.item_numbers) >= self._most_items:
            problem = f"the item is unknown, and the limit of {limits.new_items:,} new items is reached"
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "new_items", problem)
        if batch.is_crowded and visitor not in batch.newcomers and not self._engine.is_open(visitor, self._clock.now):
            if len(batch.newcomers) >= batch.session_room:
                raise _full("sessions", f"{limits.sessions:,} sessions are open")
            batch.newcomers.add(visitor)

    def _record(self, batch: _Batch, visitor: str, item: str, time: int) -> Outcome:
        if self.repeats and (last := self.repeats.repeated(visitor, item, time)):
            return last
        numbers = self.item_numbers
        if item not in numbers:
            numbers[item] = len(numbers)
            batch.new_item_ids.append(item)
        batch.visitors.append(visitor)
        batch.items.append(numbers[item])
        batch.times.append(time)
        return len(batch.times) - 1

    def _hold(self, visitor: str, item: str, time: int) -> Unrecorded:
        self._held_visitor = visitor
        self._held.append((item, time))
        return Unrecorded(visitor, [item for item, _ in self._held], time)

    def _stays_held(self, visitor: str) -> bool:
        """Whether the held clicks are still in doubt after this visitor's click, which is in doubt too."""
        _, first_time = self._held[0]
        return visitor == self._held_visitor and first_time > self._clock.now and len(self._held) < RECENT_CLICKS

    def _release(self, batch: _Batch) -> None:
        """They keep their times if the clock has followed them, and otherwise take the clock's."""
        time = self._engine.time  # they are first in the batch, as the last one ended with them
        for item, claimed in self._held:
            time = max(time, min(claimed, self._clock.now))
            self._record(batch, self._held_visitor, item, time)
        self._held.clear()

    def _count_recent_clicks(self) -> int:
        marks, now, next_seq = self._marks, self._engine.time, self._engine.next_seq
        if now - marks[-1][0] >= SECOND:
            marks.append((now, next_seq))
        while len(marks) > 1 and marks[0][0] < now - self._gap:
            marks.popleft()
        return next_seq - marks[0][1]


def _full(reason: Reason, state: str) -> Refusal:
    return Refusal(HTTPStatus.SERVICE_UNAVAILABLE, reason, f"{state}, which is the limit")
