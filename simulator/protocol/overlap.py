"""A test file that overlaps the log would let models learn the clicks that they are graded on."""

import numpy as np

from nextclick.errors import InputError
from nextclick.options.log import Protocol
from nextclick.simulator.events.log import Log
from nextclick.simulator.events.times import format_time

_MOST_LATE_CLICKS = 0.5
"""How many clicks the log may have after the test file begins, as a share of the test file's clicks."""


def without_test_clicks(log: Log, test: Log, protocol: Protocol) -> Log:
    """The log less its copies of test clicks. Raises InputError if the two files are no split in time."""
    first_late = log.index_at(int(test.times[0]))
    if first_late == len(log):
        return log
    late = log.take(np.arange(first_late, len(log))).to_frame().with_row_index()
    copies = late.join(test.to_frame(), on=["session", "item", "time"], how="semi")["index"].to_numpy()
    if protocol == "published":
        if len(copies):
            raise InputError(
                f"the log holds {len(copies):,} of the {len(test):,} test clicks, and models would be trained on them: "
                "take them out of it, or give --cut in place of --test"
            )
        return log

    others = len(late) - len(copies)
    if others > _MOST_LATE_CLICKS * len(test):
        raise InputError(
            f"the test file does not follow the log, which has {others:,} other clicks from "
            f"{format_time(test.times[0])} on: a replay needs a split in time, so put all clicks in one log and "
            "give --cut, with --score last to grade only each session's last click"
        )
    if len(copies):
        log = log.take(np.delete(np.arange(len(log)), first_late + copies))
        log = log.noting(f"Clicks that are in both the log and the test file count once: {len(copies):,}.")
    if others:
        log = log.noting(f"Clicks of the log that are replayed and graded with the test file's: {others:,}.")
    return log
