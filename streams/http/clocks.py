"""Who says when a click happened. Neither clock runs backwards."""

import time
from collections.abc import Callable
from datetime import datetime
from http import HTTPStatus
from typing import NamedTuple

from nextclick.simulator.events.times import DAY, HOUR, MINUTE, SECOND, format_duration, format_time, parse_time
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.sessions import FOREVER
from nextclick.streams.http.messages import Refusal

_STRIDE = HOUR  # the furthest that one click moves the event clock
_DISORDER = MINUTE  # how far a click may lie before another, and still agree with it


class _Claim(NamedTuple):
    time: int
    session: str


class Trust(NamedTuple):
    """What the event clock has made of the times so far."""

    now: int
    latest_trusted: int
    doubted: _Claim | None


class WallClock:
    """Runs at the pace of real time, but skips all but one `gap` of the time since the history ended.

    One gap ends the sessions that were open at the cut. Any more would only do harm: after a year, a model that
    fades old sessions would ignore its history, and `--keep` would delete it at the first tick.
    """

    name = "wall"
    trust = None

    def __init__(self, cut: int, gap: int, monotonic: Callable[[], float] = time.monotonic) -> None:
        self.longest_pause = gap + 1
        self._monotonic = monotonic
        self.resume(cut, 0, None)

    def resume(self, stopped_at: int, behind: int, trust: Trust | None) -> None:
        """Goes on from a time at which the clock lay so far behind real time."""
        real_time = round(time.time() * SECOND)
        resumed_at = stopped_at + min(max(real_time - behind - stopped_at, 0), self.longest_pause)
        self._origin = resumed_at - int(self._monotonic() * SECOND)
        self.behind = max(0, real_time - resumed_at)

    @property
    def now(self) -> int:
        return self._origin + int(self._monotonic() * SECOND)

    def stamp(self, claimed: int | datetime | None, session: str) -> int:
        return self.now


class EventClock:
    """Stands at the latest time that clicks have claimed. A click that comes late gets that time.

    One click moves it by an hour at most. A time further ahead is in doubt until the next click: after a quiet night
    that one is as far ahead, and after a device with a wrong date it is not.
    """

    name = "event"
    behind = 0
    longest_pause = FOREVER

    def __init__(self, cut: int, rules: Rules, max_jump: int) -> None:
        self.now = cut
        self._cut = cut
        self._tick = rules.tick
        self._max_jump = max_jump
        self._stride = min(_STRIDE, rules.keep // 4) if rules.keep else _STRIDE  # most of what is kept must stay
        self._latest_trusted = cut - 1
        self._doubted: _Claim | None = None

    @property
    def trust(self) -> Trust:
        return Trust(self.now, self._latest_trusted, self._doubted)

    def resume(self, stopped_at: int, behind: int, trust: Trust | None) -> None:
        """Goes on from where it or another clock stopped, but from no earlier than the cut."""
        trust = trust or Trust(stopped_at, stopped_at, None)
        self.now = max(self.now, stopped_at, trust.now)
        self._latest_trusted = max(self._latest_trusted, trust.latest_trusted)
        self._doubted = trust.doubted

    def stamp(self, claimed: int | datetime | None, session: str) -> int | None:
        """None for a time that is in doubt."""
        time = claimed_time(claimed)
        self._require_in_reach(time)
        if self._doubted and self._confirms(self._doubted, time, session):
            self._trust(self._doubted.time)
        if time - self.now > self._stride:
            self._doubted = _Claim(time, session)
            self._finish_tick()
            return None
        self._doubted = None
        self._trust(time)
        return self.now

    def _require_in_reach(self, time: int) -> None:
        latest = self._doubted.time if self._doubted else self.now
        # Far behind is refused too: times in seconds would all be late, and the models would never learn.
        if not self.now - self._max_jump <= time <= latest + self._max_jump:
            side = "ahead of" if time > self.now else "behind"
            distance = f"more than {format_duration(self._max_jump)} {side} the clock, {format_time(self.now)}"
            problem = f"the click's time is {distance}; if that is right, serve with a longer --max-jump"
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "time", problem)

    def _confirms(self, doubted: _Claim, time: int, session: str) -> bool:
        """Whether this click shows the doubted time to be true.

        A later click of the same session confirms a jump of at most a day, since all its clicks may share a wrong date.
        """
        if session != doubted.session:
            return time >= doubted.time - _DISORDER
        return time > doubted.time and doubted.time - self.now <= DAY

    def _trust(self, time: int) -> None:
        if time > self._latest_trusted:
            self._latest_trusted = time
            self.now = max(self.now, time)

    def _finish_tick(self) -> None:
        """If the doubted time is true, the models know every earlier click by then. This lets them learn those."""
        boundary = self._latest_trusted + self._tick - (self._latest_trusted - self._cut) % self._tick
        if self.now < boundary <= self.now + self._stride:
            self.now = boundary


Clock = WallClock | EventClock


def claimed_time(claimed: int | datetime | None) -> int:
    if claimed is None:
        raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "time", "under --clock event a click needs a time")
    return claimed if isinstance(claimed, int) else parse_time(claimed)
