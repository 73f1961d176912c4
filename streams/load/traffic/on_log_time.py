"""The test period on its own timing, thickened with copies of sessions that have just ended."""

import math

import numpy as np

from nextclick.errors import InputError
from nextclick.recommenders.interface import Sessions
from nextclick.simulator.events.times import MINUTE, SECOND
from nextclick.streams.load.traffic.pool import Schedule, SessionPool
from nextclick.streams.load.traffic.shapes import LogTiming, require_feasible

_SPREAD = 5 * MINUTE  # of the copies of one session, so that they do not arrive as a burst


def first_test_time(pool: SessionPool) -> int:
    return int(pool.test.clicks["time"][pool.test.starts].min())


def schedule_on_log_time(pool: SessionPool, timing: LogTiming, deadline: float) -> Schedule:
    """A copy starts over `deadline` seconds after its original's last click, so no answer in time has seen it."""
    times = pool.whole.clicks["time"]
    pace = SECOND * timing.speed
    start = first_test_time(pool)
    end = min(start + timing.seconds * pace, times[pool.test.ends - 1].max() + 1)

    def within_run(sessions: Sessions, delays: np.ndarray, first_number: int) -> tuple[np.ndarray, ...]:
        rows = np.repeat(np.arange(sessions.size), sessions.lengths)
        places = sessions.ends[rows] - (np.cumsum(sessions.lengths)[rows] - np.arange(len(rows)))
        delayed = times[places] + delays[rows]
        kept = (start <= delayed) & (delayed < end)
        return delayed[kept], places[kept], rows[kept] + first_number

    parts = [within_run(pool.test, np.zeros(pool.test.size, np.int64), 0)]
    first = times[pool.whole.starts]
    last = times[pool.whole.ends - 1]
    least_delays = last - first + math.ceil(deadline * pace) + 1
    near = np.flatnonzero((first + least_delays < end) & (last + least_delays + _SPREAD >= start))
    if timing.traffic > 1 and not len(near):
        raise InputError(
            "--traffic copies sessions that have just ended, and none ends a --deadline before the run does"
        )
    random = np.random.default_rng(0)
    for copy in range(1, math.ceil(timing.traffic)):
        rows = near[random.random(len(near)) < timing.traffic - copy]
        delays = least_delays[rows] + random.integers(_SPREAD, size=len(rows))
        parts.append(within_run(pool.whole.take(rows), delays, pool.test.size + (copy - 1) * len(near)))
        require_feasible(len(parts[-1][0]) * timing.traffic)
    require_feasible(len(parts[0][0]))

    delayed, places, sessions = map(np.concatenate, zip(*parts, strict=True))
    order = np.lexsort((pool.whole.clicks["seq"][places], delayed))
    return Schedule((delayed[order] - start) / pace, places[order], sessions[order], float(end - start) / pace)
