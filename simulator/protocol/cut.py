"""Where history ends and the replay begins, when the user does not say."""

import numpy as np

from nextclick.errors import InputError
from nextclick.options.declaration import fallback_of
from nextclick.options.log import Options
from nextclick.simulator.events.log import HourlyClicks, Log
from nextclick.simulator.events.numbering import blocks
from nextclick.simulator.events.times import DAY, HOUR, MAX_DAYS, format_time
from nextclick.simulator.wording import counted

DEFAULT_TEST_DAYS: float = fallback_of(Options, "test_days")
BUSY_SHARE = 0.01
"""An hour is busy when it has this share of the busiest hour's clicks."""


def default_cut(log: Log, test_days: float = DEFAULT_TEST_DAYS) -> tuple[int, str]:
    """The cut, and a sentence that explains it.

    It lies `test_days` before the last click of the last busy hour, so that a few stragglers do not move it.
    """
    if not 0 < test_days <= MAX_DAYS:
        raise InputError(f"--test-days must be above 0 and at most {MAX_DAYS:,}, not {test_days:g}")
    if not len(log):
        raise InputError("the log has no clicks")
    end = log.index_at(busy_end(log.clicks_by_hour()))
    last_click = int(log.times[end - 1])
    cut = last_click - round(test_days * DAY)
    last = "the last click"
    falls_on_a_click = cut < last_click and log.times[log.index_at(cut)] == cut
    if falls_on_a_click and _are_whole_hours_apart(log.times[:end]):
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


def busy_end(by_hour: HourlyClicks) -> int:
    """The time at which the last busy hour ends."""
    hours, clicks = _well_dated(by_hour)
    return int(hours[clicks >= BUSY_SHARE * clicks.max()][-1] + 1) * HOUR


def without_misdated_end(log: Log) -> Log:
    """For a log that is history to its end: a click dated years ahead would make all the others look old."""
    end = log.index_at((_well_dated(log.clicks_by_hour()).hours[-1] + 1) * HOUR)
    if end == len(log):
        return log
    left_out = counted(len(log) - end, "click")
    return log.head(end).noting(
        f"Left out {left_out} dated long after the rest, from {format_time(log.times[end])} on."
    )


def _are_whole_hours_apart(times: np.ndarray) -> bool:
    return not any(((times[rows] - times[0]) % HOUR).any() for rows in blocks(len(times)))


def _well_dated(by_hour: HourlyClicks) -> HourlyClicks:
    """The hours before the misdated clicks, which could make an hour look busy in a small log.

    The last clicks are taken as misdated if they are fewer than half a usual day's, and follow a silence that is
    more than twice as long as any before it.
    """
    active_days, first_hours = np.unique(by_hour.hours * HOUR // DAY, return_index=True)
    clicks = np.add.reduceat(by_hour.clicks, first_hours)
    a_few = np.average(clicks, weights=clicks) / 2  # half of the day that a typical click is in

    silences = np.diff(active_days)  # in days
    starts = np.cumsum(clicks)[:-1]  # the first click after each
    usual_silences = np.where(starts < a_few, 1, silences)  # not those after a few misdated first clicks
    longest_before = np.maximum.accumulate(np.append(1, usual_silences))[:-1]
    misdated = (silences > 2 * longest_before) & (clicks.sum() - starts < a_few)
    return by_hour.before(active_days[1:][misdated][0] * DAY) if misdated.any() else by_hour
