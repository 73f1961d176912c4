"""Where a log is cut into history and the clicks to replay, under either protocol."""

from dataclasses import dataclass, replace
from functools import cached_property

import msgspec
import numpy as np

from nextclick.errors import InputError
from nextclick.options.declaration import fallback_of
from nextclick.options.log import Options
from nextclick.simulator.events.batch import Events
from nextclick.simulator.events.log import Log
from nextclick.simulator.events.merge import merge_logs
from nextclick.simulator.events.stream import LogStream
from nextclick.simulator.events.times import MAX_DAYS, format_duration, format_time
from nextclick.simulator.protocol.cut import DEFAULT_TEST_DAYS, default_cut, without_misdated_end
from nextclick.simulator.protocol.groups import ClickGroups
from nextclick.simulator.protocol.history import History
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.sessions import last_targets, session_numbers


class Period(msgspec.Struct, frozen=True, kw_only=True):
    """Which clicks are replayed. Times are in milliseconds."""

    cut: int | None = None
    until: int | None = None
    """Events from this time on are left out."""
    test_days: float | None = None
    """Without a cut or a test file, 1. With 0 the whole log is history."""
    min_item_support: int = fallback_of(Options, "min_item_support")
    """For the published protocol."""
    max_session_clicks: int | None = None
    """A session with more clicks than this in the test period is left out of it."""

    def __post_init__(self) -> None:
        if self.test_days is not None and not 0 <= self.test_days <= MAX_DAYS:
            raise InputError(f"--test-days is from 0 to {MAX_DAYS:,}, not {self.test_days:g}")
        if self.max_session_clicks is not None and self.max_session_clicks < 2:
            raise InputError(f"--max-session-clicks is at least 2, not {self.max_session_clicks}")


@dataclass(frozen=True)
class Split:
    log: Log
    """The history, then the clicks to replay. Under the published protocol the two may overlap in time."""
    first_seq: int
    cut: int
    rules: Rules

    @property
    def size(self) -> int:
        """How many clicks are replayed."""
        return len(self.log) - self.first_seq

    @cached_property
    def history(self) -> History:
        log = replace(self.log.head(self.first_seq), outcomes=self.log.outcomes_before(self.cut))
        return History(log, self.cut, self.rules)

    def events(self, start: int, end: int) -> Events:
        """The replayed clicks with `seq` in [start, end), and the carts and purchases that follow them."""
        return self._stream.events(start, end)

    def require_test_clicks(self) -> None:
        if not self.size:
            raise InputError(f"the test period is empty: no click is left to replay from {format_time(self.cut)} on")
        if not self._last_targets.any():
            clicks = "two clicks" if self.rules.grades_reloads else "clicks on two items"
            ending = (
                f"; a pause over --gap ({format_duration(self.rules.gap)}) ends a session" if self.rules.gap else ""
            )
            raise InputError(
                f"the test period has nothing to grade: no session has {clicks} from {format_time(self.cut)} on{ending}"
            )

    @cached_property
    def session_numbers(self) -> np.ndarray:
        """int32[size]: each replayed click's session."""
        return session_numbers(self.log, self.rules.gap, self.first_seq)

    @cached_property
    def groups(self) -> ClickGroups:
        return ClickGroups.of(self.log, self.first_seq, self.rules.gap)

    @property
    def n_outcomes(self) -> int:
        """How many carts and purchases are replayed."""
        return self._stream.n_outcomes

    @cached_property
    def _last_targets(self) -> np.ndarray:
        return last_targets(self.session_numbers, self.log.items[self.first_seq :], self.rules.grades_reloads)

    @cached_property
    def scored(self) -> np.ndarray:
        """bool[size]: which replayed clicks may grade a list."""
        return self._last_targets if self.rules.score == "last" else np.ones(self.size, np.bool_)

    @cached_property
    def _stream(self) -> LogStream:
        return LogStream(self.log, self.first_seq, self.scored, self.groups.codes)


def split_log(log: Log, rules: Rules, period: Period | None = None, test: Log | None = None) -> Split:
    period = period or Period()
    if sum(choice is not None for choice in (period.cut, period.test_days, test)) > 1:
        raise InputError("give only one of --cut, --test and --test-days")
    from_test = None
    if test is not None:
        log, from_test = merge_logs(log, test)
    if period.until is not None:
        log = log.before(period.until)
        if not len(log):
            raise InputError(f"the log has no clicks before --until {format_time(period.until)}")
    if rules.protocol == "published" and test is None:
        log = drop_rare(log, period.min_item_support)

    if test is not None:
        cut = int(test.times[0])
    elif period.cut is not None:
        cut = period.cut
    elif period.test_days == 0:
        log = without_misdated_end(log)
        cut = int(log.times[-1]) + 1
    else:
        cut, reason = default_cut(log, period.test_days or DEFAULT_TEST_DAYS)
        log = log.noting(reason)

    split = Split(log, log.index_at(cut), cut, rules)
    if rules.protocol == "published":
        is_test = from_test[: len(log)] if from_test is not None else _in_session_ending_from(log, cut)
        split = _published(log, is_test, cut, rules)
    if not split.first_seq:
        raise InputError(
            f"there is no history to fit on before the cut, {format_time(cut)}; the log starts at "
            f"{format_time(log.times[0])}: give a later --cut or fewer --test-days"
        )
    return _without_long_sessions(split, period.max_session_clicks) if period.max_session_clicks else split


def _without_long_sessions(split: Split, most_clicks: int) -> Split:
    """The history stays whole, so that a bundle that was trained on it still fits."""
    lengths = np.bincount(split.session_numbers)
    kept = np.ones(len(split.log), np.bool_)
    kept[split.first_seq :] = lengths[split.session_numbers] <= most_clicks
    too_long = lengths[lengths > most_clicks]
    note = (
        f"Test sessions of over {most_clicks:,} clicks are left out: {len(too_long):,}, with {too_long.sum():,} clicks."
    )
    return replace(split, log=split.log.take(kept).noting(note))


def _frequent(values: np.ndarray, among: np.ndarray, at_least: int) -> np.ndarray:
    """Narrows the mask `among` to the clicks whose value occurs at least that often within it."""
    return among & (np.bincount(values, among)[values] >= at_least)


def drop_rare(log: Log, min_item_support: int) -> Log:
    """The published filter: sessions of one click go, then rare items, then the sessions left with one click."""
    kept = _frequent(log.sessions, np.ones(len(log), np.bool_), 2)
    kept = _frequent(log.items, kept, min_item_support)
    kept = _frequent(log.sessions, kept, 2)
    if not kept.any():
        raise InputError(f"no session of two clicks is left with --min-item-support {min_item_support}")
    return log.take(kept)


def _in_session_ending_from(log: Log, cut: int) -> np.ndarray:
    return (np.bincount(log.sessions, log.times >= cut) > 0)[log.sessions]


def _published(log: Log, is_test: np.ndarray, cut: int, rules: Rules) -> Split:
    """Training sessions, then test sessions. Those lose their unknown items, and go if fewer than two clicks remain."""
    trained_on = np.bincount(log.items, ~is_test) > 0
    train = np.flatnonzero(~is_test)
    test = np.flatnonzero(_frequent(log.sessions, is_test & trained_on[log.items], 2))
    return Split(log.take(np.concatenate([train, test])), len(train), cut, rules)
