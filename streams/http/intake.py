"""Turns posted clicks into the engine's next batch, as far as the limits allow."""

from collections import deque
from collections.abc import Sequence
from http import HTTPStatus
from typing import NamedTuple

from msgspec import Struct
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
    """Clicks of one session that the engine has not taken. The last one gets its list as a prefix does."""

    items: list[str]
    time: int


Fate = int | LastClick | Unrecorded | Refusal | None
"""What became of a posted event.

A number is its place among the batch's clicks, a `LastClick` is the click that it repeats, and None stands for a
cart or a purchase, which gets no list.
"""


class Admission(Struct, gc=False):
    """A batch that the engine must take next."""

    events: Events
    clicks: list[Click]  # the batch's clicks, as they were posted
    taken: list[Click]  # with them, the carts, purchases and repeats; all at the times that they were given


class _Room(Struct, gc=False):
    """What the limits leave for one batch."""

    clicks: int
    sessions: int
    is_crowded: bool  # the session limit may be reached in this batch
    newcomers: set[str] = set()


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
        self._marks = deque([(engine.time, engine.next_seq)])  # about one a second, for the last gap
        self.held: list[Click] = []
        """Of one session, at the times that they claim."""
        self._clicks: list[Click] = []
        self._taken: list[Click] = []

    def admit(self, posted: Sequence[Click]) -> tuple[Admission, list[Fate]]:
        """It stops after the first click that is held, so there may be fewer fates than posted events."""
        click_room = self._limits.recent_clicks - self._count_recent_clicks()
        session_room = self._limits.sessions - self._engine.open_sessions
        room = _Room(click_room, session_room, is_crowded=session_room < len(posted))
        fates: list[Fate] = []
        for click in posted:
            if not click.is_click:
                self._take_outcome(click)
                fates.append(None)
                continue
            session = str(click.session)
            item = str(click.item)
            try:
                time = self._clock.stamp(click.time, session)
                if self.held and (time is not None or not self._stays_held(session)):
                    self._release()
                self._require_room(room, session, item)
            except Refusal as refusal:
                fates.append(refusal.with_traceback(None))  # which would hold this frame in a cycle
                continue
            if time is None:
                fates.append(self._hold(click))
                break
            fates.append(self._record(click, time))
        return self._finish_batch(), fates

    def admit_again(self, taken: Sequence[Click]) -> Admission:
        """The batch that these events made when they were first taken, whatever the limits are now."""
        self._count_recent_clicks()
        for click in taken:
            self._record(click, click.stamp)
        return self._finish_batch()

    def state(self) -> State:
        return {"marks": list(self._marks), "repeats": self.repeats.state() if self.repeats else None}

    def restore(self, state: State) -> None:
        self._marks = deque(map(tuple, state["marks"]))
        if self.repeats:
            self.repeats.restore(state["repeats"])

    def _finish_batch(self) -> Admission:
        admission = Admission(self._builder.build(), self._clicks, self._taken)
        self._clicks = []
        self._taken = []
        return admission

    def _require_room(self, room: _Room, session: str, item: str) -> None:
        limits = self._limits
        if self._builder.n_clicks >= room.clicks:
            raise _full("recent_clicks", f"{limits.recent_clicks:,} recent clicks are held")
        if item not in self.item_numbers and len(self.item_numbers) >= self._most_items:
            problem = f"the item is unknown, and the limit of {limits.new_items:,} new items is reached"
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "new_items", problem)
        if room.is_crowded and session not in room.newcomers and not self._engine.is_open(session, self._clock.now):
            if len(room.newcomers) >= room.sessions:
                raise _full("sessions", f"{limits.sessions:,} sessions are open")
            room.newcomers.add(session)

    def _take_outcome(self, outcome: Click) -> None:
        """One of the held session waits with it, or it would come before the click that it follows."""
        held = self.held
        if held and str(outcome.session) == str(held[0].session) and len(held) < RECENT_CLICKS:
            clicked_at = max(click.stamp for click in held if click.is_click)
            outcome.time = clicked_at if outcome.time is None else claimed_time(outcome.time)
            if outcome.stamp - clicked_at <= self._gap:
                held.append(outcome)
        elif not self._is_too_late(outcome):
            self._record(outcome, self._clock.now)

    def _is_too_late(self, outcome: Click) -> bool:
        """Whether its own time lies past its session's end, which the event clock has yet to reach.

        A cart or purchase takes the clock's time, at which it would be credited to that session.
        """
        if self._clock.name != "event" or outcome.time is None:
            return False
        session = str(outcome.session)
        times = (self._clock.now, claimed_time(outcome.time))
        latest = next((click for click in reversed(self._clicks) if str(click.session) == session), None)
        if latest is None:
            is_open_now, is_open_then = (self._engine.is_open(session, time) for time in times)
        else:
            is_open_now, is_open_then = (time - latest.stamp <= self._gap for time in times)
        return is_open_now and not is_open_then

    def _record(self, click: Click, time: int) -> Fate:
        click.time = time
        self._taken.append(click)
        if not click.is_click:
            self._builder.add(click, time)
            return None
        if self.repeats and (last := self.repeats.repeated(str(click.session), str(click.item), time)):
            return last
        self._builder.add(click, time)
        self._clicks.append(click)
        return self._builder.n_clicks - 1

    def _hold(self, click: Click) -> Unrecorded:
        click.time = claimed_time(click.time)
        self.held.append(click)
        return Unrecorded([str(held.item) for held in self.held if held.is_click], click.time)

    def _stays_held(self, session: str) -> bool:
        """Whether the held clicks are still in doubt after this session's click, which is in doubt too."""
        first = self.held[0]
        return session == str(first.session) and first.stamp > self._clock.now and len(self.held) < RECENT_CLICKS

    def _release(self) -> None:
        """They keep their times if the clock has followed them, and otherwise take the clock's."""
        time = self._engine.time  # they are first in the batch, as the last one ended with them
        for click in self.held:
            time = max(time, min(click.stamp, self._clock.now))
            self._record(replace(click), time)  # a copy, since a snapshot that is being written may hold the click
        self.held = []

    def _count_recent_clicks(self) -> int:
        """Those within the last gap, to a second."""
        marks = self._marks
        now = self._engine.time
        next_seq = self._engine.next_seq
        if now - marks[-1][0] >= SECOND:
            marks.append((now, next_seq))
        while len(marks) > 1 and marks[0][0] < now - self._gap:
            marks.popleft()
        return next_seq - marks[0][1]


def _full(reason: Reason, state: str) -> Refusal:
    return Refusal(HTTPStatus.SERVICE_UNAVAILABLE, reason, f"{state}, which is the limit")
