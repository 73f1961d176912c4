"""What a replay under `--keep` needs of its log, foreseen before the log is read."""

from nextclick.simulator.events.log import HourlyClicks, Log
from nextclick.simulator.events.times import DAY, HOUR
from nextclick.simulator.protocol.cut import DEFAULT_TEST_DAYS, busy_end
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.sessions import FOREVER
from nextclick.simulator.protocol.split import Period
from nextclick.simulator.reading.skipping import Needed

_DOUBT = 3 * HOUR
"""The last click lies anywhere in its hour, and an hour or two may be less busy once their duplicates are dropped."""


def needed_of(by_hour: HourlyClicks, rules: Rules, period: Period, test: Log | None) -> Needed:
    """Its `replayed_from` is nearly always at or before the cut. Whoever reads the log must check that."""
    assert rules.keep is not None
    until = FOREVER if period.until is None else period.until
    by_hour = by_hour.before(until)
    if test is not None:
        cut = int(test.times[0])
    elif period.cut is not None:
        cut = period.cut
    elif len(by_hour.hours):
        cut = busy_end(by_hour) - _DOUBT - round((period.test_days or DEFAULT_TEST_DAYS) * DAY)
    else:
        cut = until
    return Needed(cut - rules.keep, cut, until, rules.gap or FOREVER, test)
