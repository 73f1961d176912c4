"""Turns posted clicks into the engine's next batch, as far as the limits allow."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import NamedTuple

from msgspec.structs import replace

from nextclick.recommenders.interface import MAX_ITEMS, RECENT_CLICKS
from nextclick.simulator.events.batch import Events
from nextclick.simulator.events.rows import BatchBuilder
from nextclick.simulator.events.times import SECOND
from nextclick.simulator.scoring.graded_engine import GradedEngine
from nextclick.simulator.stored import State
from nextclick.streams.http.clocks import Clock, claimed_time
from nextclick.streams.http.limits import Limits
from nextclick.streams.http.messages import Click, Reason, Refusal
from nextclick.streams.http.repeats import LastClick, RepeatFilter


class Unrecorded(NamedTuple):
    """Events of one visitor that the engine has not taken. The last one gets its list as a prefix does."""

    visitor: str
    items: list[str]
    time: int


Outcome = int | LastClick | Unrecorded | Refusal | None
"""What became of a posted event.

A number is its place among the batch's clicks, a `LastClick` is the click that it repeats, and None stands for a
cart or a purchase, which gets no list.
"""


@dataclass(slots=True)
class _Batch:
    click_room: int
    session_room: int
    is_crowded: bool  # the session limit may be reached in this batch
    newcomers: set[str] = field(default_factory=set)


class Intake:
    """A click whose time is in doubt is held back, and joins the batch of the click that settles the doubt."""

    def __init__(self, engine: GradedEngine, clock: Clock, limits: Limits, gap: int, n_history_items: int) -> None:
        self._builder = BatchBuilder(engine.item_ids, engine.next_seq)
        self.item_numbers = self._builder.item_numbers
        self.repeats = RepeatFilter(engine, gap) if engine.rules.collapse_repeats else None
        self._engine = engine
        self._clock = clock
        self._limits = limits
        self._gap = gap
        self._most_items = min(n_history_items + limits.new_items, MAX_ITEMS - RECENT_CLICKS)  # room for the held
        self._marks = deque([(engine.time, engine.next_seq)])  # about one a second, back to one gap ago
        self.held: list[Click] = []
        """Of one session, at the times that they claim."""
        self.taken: list[Click] = []
        """The events behind the latest batch, at the times that they were given. It left out any repeats."""
        self.admitted: list[Click] = []
        """The clicks of the latest batch, as they were posted."""

    def admit(self, posted: Sequence[Click]) -> tuple[Events, list[Outcome]]:
        """The batch, which the engine must take next, and the outcomes. They stop at the first click that is held."""
        click_room = self._limits.recent_clicks - self._count_recent_clicks()
        session_room = self._limits.sessions - self._engine.progress.open_sessions
        batch = _Batch(click_room, session_room, is_crowded=session_room < len(posted))
        outcomes: list[Outcome] = []
        self.admitted = []
        self.taken = []
        for click in posted:
            if not click.is_click:
                outcomes.append(self._record(click, self._clock.now))
                continue
            visitor = str(click.session)
            item = str(click.item)
            try:
                time = self._clock.stamp(click.time, visitor)
                if self.held and (time is not None or not self._stays_held(visitor)):
                    self._release()
                self._require_room(batch, visitor, item)
            except Refusal as refusal:
                outcomes.append(refusal.with_traceback(None))  # which would hold this frame in a cycle
                continue
            if time is None:
                outcomes.append(self._hold(click))
                break
            outcomes.append(self._record(click, time))
        return self._builder.build(), outcomes

    def admit_again(self, taken: Sequence[Click]) -> Events:
        """The batch that these events made when they were first taken, whatever the limits are now."""
        self._count_recent_clicks()
        self.admitted = []
        self.taken = []
        for click in taken:
            self._record(click, click.stamp)
        return self._builder.build()

    def state(self) -> State:
        return {"marks": list(self._marks), "repeats": self.repeats.state() if self.repeats else None}

    def restore(self, state: State) -> None:
        self._marks = deque(map(tuple, state["marks"]))
        if self.repeats:
            self.repeats.restore(state["repeats"])

    def _require_room(self, batch: _Batch, visitor: str, item: str) -> None:
        limits = self._limits
        if self._builder.n_clicks >= batch.click_room:
            raise _full("recent_clicks", f"{limits.recent_clicks:,} recent clicks are held")
        if item not in self.item_numbers and len(self.item_numbers) >= self._most_items:
            problem = f"the item is unknown, and the limit of {limits.new_items:,} new items is reached"
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "new_items", problem)
        if batch.is_crowded and visitor not in batch.newcomers and not self._engine.is_open(visitor, self._clock.now):
            if len(batch.newcomers) >= batch.session_room:
                raise _full("sessions", f"{limits.sessions:,} sessions are open")
            batch.newcomers.add(visitor)

    def _record(self, click: Click, time: int) -> Outcome:
        click.time = time
        self.taken.append(click)
        if not click.is_click:
            self._builder.add(click, time)
            return None
        if self.repeats and (last := self.repeats.repeated(str(click.session), str(click.item), time)):
            return last
        self._builder.add(click, time)
        self.admitted.append(click)
        return self._builder.n_clicks - 1

    def _hold(self, click: Click) -> Unrecorded:
        click.time = claimed_time(click.time)
        self.held.append(click)
        return Unrecorded(str(click.session), [str(held.item) for held in self.held], click.time)

    def _stays_held(self, visitor: str) -> bool:
        """Whether the held clicks are still in doubt after this visitor's click, which is in doubt too."""
        first = self.held[0]
        return visitor == str(first.session) and first.stamp > self._clock.now and len(self.held) < RECENT_CLICKS

    def _release(self) -> None:
        """They keep their times if the clock has followed them, and otherwise take the clock's."""
        time = self._engine.time  # they are first in the batch, as the last one ended with them
        for click in self.held:
            time = max(time, min(click.stamp, self._clock.now))
            self._record(replace(click), time)  # a copy, since a snapshot that is being written may hold the click
        self.held = []

    def _count_recent_clicks(self) -> int:
        marks, now, next_seq = self._marks, self._engine.time, self._engine.next_seq
        if now - marks[-1][0] >= SECOND:
            marks.append((now, next_seq))
        while len(marks) > 1 and marks[0][0] < now - self._gap:
            marks.popleft()
        return next_seq - marks[0][1]


def _full(reason: Reason, state: str) -> Refusal:
    return Refusal(HTTPStatus.SERVICE_UNAVAILABLE, reason, f"{state}, which is the limit")
