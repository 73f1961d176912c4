"""From the options that users give, on the command line or in Python, to a split."""

import operator
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec

from nextclick.errors import InputError
from nextclick.options.declaration import refuse_unknown
from nextclick.options.log import Options
from nextclick.recommenders.trails import FollowsVisitors
from nextclick.simulator.events.log import HourlyClicks, Log
from nextclick.simulator.events.merge import merge_logs
from nextclick.simulator.events.repeats import collapse_between
from nextclick.simulator.events.times import parse_duration, parse_time
from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.protocol.groups import BY_DAY, VISITOR
from nextclick.simulator.protocol.history import History
from nextclick.simulator.protocol.needs import needed_of
from nextclick.simulator.protocol.overlap import without_test_clicks
from nextclick.simulator.protocol.rules import CLOCK_RULES, Rules
from nextclick.simulator.protocol.split import Period, Split, split_log
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.reader import Source, read_log
from nextclick.simulator.reading.skipping import Needed
from nextclick.simulator.replaying.items import choose_item_table, with_item_table


def _parse_events(events: str | Sequence[str]) -> tuple[str, ...]:
    return tuple(event.strip() for event in (events.split(",") if isinstance(events, str) else events))


_PARSERS: dict[str, Callable[[Any], object]] = {
    "events": _parse_events,
    "cart_events": _parse_events,
    "purchase_events": _parse_events,
    "cut": parse_time,
    "until": parse_time,
    "gap": parse_duration,
    "tick": parse_duration,
    "keep": parse_duration,
    # These are stored as JSON, which has no place for NumPy's scalars.
    "k": operator.index,
    "frozen": bool,
    "collapse_repeats": bool,
}


def read_options_of(options: Options) -> ReadOptions:
    return ReadOptions(**_given(options, ReadOptions.__struct_fields__))


def rules_of(options: Options, models: Sequence[NamedModel] = ()) -> Rules:
    """A rule that is not given is that of the bundle with the latest cut, or else the protocol's default."""
    return _rules_of(options, _latest_history(models))


def _rules_of(options: Options, bundled: History | None) -> Rules:
    given = _given(options, Rules.__struct_fields__)
    if bundled is None or given.get("protocol", bundled.rules.protocol) != bundled.rules.protocol:
        return Rules.of(**given)
    trained_under = msgspec.structs.asdict(bundled.rules)
    del trained_under["score"]  # it chooses which lists are graded, and changes none
    if bundled.rules.protocol == "published":
        for name in CLOCK_RULES:
            del trained_under[name]
    return Rules.of(**trained_under | given)


def period_of(options: Options) -> Period:
    return Period(**_given(options, Period.__struct_fields__))


def load_split(
    source: Source,
    options: Options,
    models: Sequence[NamedModel] = (),
    by: Sequence[str] = (),
    *,
    may_skip: bool = False,
) -> Split:
    """`by` names the columns that results are broken down by.

    `may_skip` is for a split that is replayed here and now. Under `--keep`, its log may then lack the older clicks.
    """
    bundled = _latest_history(models)
    rules = _rules_of(options, bundled)
    by = [by] if isinstance(by, str) else by
    columns = tuple(name for name in by if name not in (BY_DAY, VISITOR))  # those two need no asking
    reading = msgspec.structs.replace(read_options_of(options), collapse_repeats=rules.collapse_repeats, by=columns)
    period = period_of(options)
    test_source = options.get("test")
    if options.get("min_item_support") is not None and (rules.protocol == "live" or test_source is not None):
        raise InputError("--min-item-support filters a log only under --protocol published, without --test")
    skips = may_skip and rules.keep is not None and all(map(_needs_only_kept_clicks, models))
    needed: list[Needed] = []  # once the reader has asked
    with ThreadPoolExecutor(1) as pool:
        reading_test = None if test_source is None else pool.submit(read_log, test_source, reading, gap=rules.gap)

        def needs(by_hour: HourlyClicks) -> Needed:
            needed.append(needed_of(by_hour, rules, period, reading_test.result() if reading_test else None))
            return needed[0]

        log = read_log(source, reading, gap=rules.gap, needs=needs if skips else None)
    if rules.protocol == "live":
        log = _after_bundled_history(log, bundled, rules)
    test = reading_test.result() if reading_test else None
    if test is not None:
        log = without_test_clicks(log, test, rules.protocol)
    if test is not None and reading.collapse_repeats:
        log, test = collapse_between(log, test, rules.gap)
        if not len(test):
            raise InputError("the test period is empty: each of its clicks repeats the one before")
    split = split_log(log, rules, period, test)
    if log.skipped and split.cut < needed[0].replayed_from:  # the last hours' rows have turned out to be no clicks
        return load_split(source, options, models, by)
    if VISITOR in by and VISITOR not in split.groups.names:
        raise InputError("--by visitor needs a column of visitor ids: name it with --visitor-col")
    return with_item_table(split, choose_item_table(options.get("items"), bundled, split.log.item_ids, reading))


def _given(options: Options, names: Sequence[str]) -> dict[str, Any]:
    refuse_unknown(options, Options.__annotations__, "option")
    given = {name: value for name, value in options.items() if name in names and value is not None}
    return {name: _PARSERS[name](value) if name in _PARSERS else value for name, value in given.items()}


def _needs_only_kept_clicks(model: NamedModel) -> bool:
    """A bundle is checked against the whole history. The hybrid rehearses on older days, and so may a plug-in."""
    if model.is_outside:
        return True
    built_in = model.built_in_class
    return model.bundle is None and built_in is not None and not issubclass(built_in, FollowsVisitors)


def _latest_history(models: Sequence[NamedModel]) -> History | None:
    histories = [model.bundle.history for model in models if model.bundle]
    return max(histories, key=lambda history: history.cut, default=None)


def _after_bundled_history(log: Log, bundled: History | None, rules: Rules) -> Log:
    """A log that starts after a bundle's cut continues that bundle's history."""
    if bundled is None or log.times[0] < bundled.cut:
        return log
    if rules.collapse_repeats:
        _, log = collapse_between(bundled.log, log, rules.gap)
    merged, _ = merge_logs(bundled.log, log)
    notes = [f"The log continues a bundle's history of {len(bundled.log):,} clicks."]
    if log.visitors is not None and bundled.log.visitors is None:
        notes.append(
            "The bundle holds no visitor ids, so a visitor counts as new in their first session after its cut."
        )
    return merged.noting(*notes)
