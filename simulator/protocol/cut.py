"""Where history ends and the replay begins, when the user does not say."""

import numpy as np

from nextclick.errors import InputError
from nextclick.simulator.events.log import Log
from nextclick.simulator.events.times import DAY, HOUR, MAX_DAYS, format_time
from nextclick.simulator.wording import counted

BUSY_SHARE = 0.01
"""An hour is busy when it has this share of the busiest hour's clicks."""


def default_cut(log: Log, test_days: float = 1) -> tuple[int, str]:
    """`test_days` before the last click of the last busy hour, so that stragglers do not move it, and why."""
    if not 0 < test_days <= MAX_DAYS:
        raise InputError(f"--test-days must be above 0 and at most {MAX_DAYS:,}, not {test_days:g}")
    if not len(log):
        raise InputError("the log has no clicks")
    end = _busy_end(log.times[: _well_dated_end(log.times)])
    last_click = int(log.times[end - 1])
    cut = last_click - round(test_days * DAY)
    last = "the last click"
    if cut < last_click and log.times[log.index_at(cut)] == cut and not np.any(np.diff(log.times[:end]) % HOUR):
        # Times are bare dates or hours. Each stands for its whole span, so the one exactly a day back is history.
        cut = int(log.times[log.index_at(cut + 1)])
        last = "the end"
    reason = f"The cut is {format_time(cut)}, {test_days:g} day{'' if test_days == 1 else 's'} before {last}"
    if stragglers := len(log) - end:
        reason += (
            f" of the last busy hour ({format_time(last_click)}); it ignores "
            f"{counted(stragglers, 'straggler')} up to {format_time(log.times[-1])}"
        )
    return cut, f"{reason}."


def without_misdated_end(log: Log) -> Log:
    """For a log that is history to its end: a click dated years ahead would make all the others look old."""
    end = _well_dated_end(log.times)
    if end == len(log):
        return log
    left_out = counted(len(log) - end, "click")
    return log.head(end).noting(
        f"Left out {left_out} dated long after the rest, from {format_time(log.times[end])} on."
    )


def _well_dated_end(times: np.ndarray) -> int:
    """How many clicks come before the misdated ones. Those are fewer than half a usual day's, and follow a silence
    that is more than twice as long as any before it. In a small log they could make an hour look busy.
    """
    day_starts = np.arange(times[0] // DAY, times[-1] // DAY + 2) * DAY
    bounds = np.searchsorted(times, day_starts)
    clicks = np.diff(bounds)
    active_days = np.flatnonzero(clicks)
    a_few = np.average(clicks, weights=clicks) / 2  # half of the day that a typical click is in

    strides = np.diff(active_days)
    starts = bounds[active_days[1:]]
    usual_strides = np.where(starts < a_few, 1, strides)  # the silence after a few misdated first clicks is not usual
    longest_before = np.maximum.accumulate(np.append(1, usual_strides))[:-1]
    misdated = (strides > 2 * longest_before) & (len(times) - starts < a_few)
    return int(starts[misdated][0]) if misdated.any() else len(times)


def _busy_end(times: np.ndarray) -> int:
    """How many clicks lie in or before the last busy hour."""
    hour_ends = np.searchsorted(times, np.arange(times[0] // HOUR + 1, times[-1] // HOUR + 2) * HOUR)
    clicks = np.diff(hour_ends, prepend=0)
    return int(hour_ends[clicks >= BUSY_SHARE * clicks.max()][-1])
