"""The sessions that have ended, kept until the models must forget them."""

import numpy as np

from nextclick.recommenders.interface import CLICK, Sessions
from nextclick.simulator.engine.window import Window
from nextclick.simulator.stored import State

_COPIED_TOGETHER = 1 << 16  # sessions


class SessionArchive:
    """A queue of sessions in order of their last click. They no longer grow, so their clicks lie end to end."""

    def __init__(self) -> None:
        self._clicks = Window(CLICK, 0)
        self._lengths = Window(np.dtype(np.int32), 0)
        self._last_times = Window(np.dtype(np.int64), 0)

    def __len__(self) -> int:
        return self._lengths.end - self._lengths.first

    def append(self, sessions: Sessions) -> None:
        self._clicks.reserve(int(sessions.lengths.sum()))  # so that a long history is never held twice
        for first in range(0, sessions.size, _COPIED_TOGETHER):
            clicks = sessions.take(slice(first, first + _COPIED_TOGETHER)).packed().clicks
            self._clicks.extend(len(clicks))[:] = clicks
        self._lengths.extend(sessions.size)[:] = sessions.lengths
        self._last_times.extend(sessions.size)[:] = sessions.clicks["time"][sessions.ends - 1]

    def state(self) -> State:
        """Views, which cost nothing however large the archive is. A window never overwrites its records."""
        return {"clicks": self._clicks.records, "lengths": self._lengths.records}

    def pop_before(self, time: int) -> Sessions:
        """Drops and returns the sessions whose last click is before `time`."""
        count = int(self._last_times.records.searchsorted(time))
        lengths = self._lengths.pop(count)
        ends = lengths.cumsum(dtype=np.int64)
        self._last_times.pop(count)
        return Sessions(self._clicks.pop(ends.item(-1) if count else 0), ends - lengths, ends)
