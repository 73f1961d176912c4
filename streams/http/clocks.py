"""Who says when a click happened. Neither clock runs backwards."""

import time
from collections.abc import Callable
from datetime import datetime
from http import HTTPStatus

from nextclick.simulator.times import SECOND, format_duration, format_time, parse_time
from nextclick.streams.http.messages import Refusal


class WallClock:
    """Runs at the pace of real time, but skips all but one `gap` of the time since the history ended.

    One gap ends the sessions that were open at the cut. Any more would only do harm: after a year, a model that
    fades old sessions would ignore its history, and `--keep` would delete it at the first tick.
    """

    name = "wall"

    def __init__(self, cut: int, gap: int, monotonic: Callable[[], float] = time.monotonic) -> None:
        age = round(time.time() * SECOND) - cut
        self._origin = cut + min(max(age, 0), gap + 1) - int(monotonic() * SECOND)
        self._monotonic = monotonic

    @property
    def now(self) -> int:
        return self._origin + int(self._monotonic() * SECOND)

    def stamp(self, claimed: int | datetime | None) -> int:
        return self.now


class EventClock:
    """Stands at the latest time that a click has claimed. A click that comes late gets that time."""

    name = "event"

    def __init__(self, cut: int, max_jump: int) -> None:
        self.now = cut
        self._max_jump = max_jump

    def stamp(self, claimed: int | datetime | None) -> int:
        if claimed is None:
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "time", "under --clock event a click needs a time")
        claimed = claimed if isinstance(claimed, int) else parse_time(claimed)
        # Far behind is refused too: times in seconds would all be late, and the models would never learn.
        if abs(claimed - self.now) > self._max_jump:
            side = "ahead of" if claimed > self.now else "behind"
            distance = f"more than {format_duration(self._max_jump)} {side} the clock, {format_time(self.now)}"
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "time", f"the click's time is {distance}")
        self.now = max(self.now, claimed)
        return self.now


Clock = WallClock | EventClock
