"""Lists that were really served, each matched to the click that it was shown before."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from nextclick.errors import InputError
from nextclick.recommenders.interface import Sessions
from nextclick.simulator.events.batch import Events
from nextclick.simulator.events.times import SECOND, format_time
from nextclick.simulator.protocol.split import Split
from nextclick.simulator.reading.served.reader import ServedLists
from nextclick.simulator.replaying.outside.contestant import Contestant

_FEWEST_TO_TELL_PRECISION = 10


class LoggedContestant(Contestant):
    """A click grades the last list that its session got at or after the click before, and before this one."""

    origin = "logged"

    def __init__(self, name: str, served: ServedLists, split: Split) -> None:
        super().__init__(name)
        pairs = _matched(_pairs_of(split), served.table)
        if served.are_one_per_click:
            pairs = _with_lists_in_turn(pairs, served.table, split)
        found = pairs.drop_nulls("items")
        if found.is_empty():
            times = served.table["time"]
            raise InputError(
                f"no list of {name} lies between two clicks of a test session: its lists are from "
                f"{format_time(times[0])} to {format_time(times[-1])}, and the test period is from "
                f"{format_time(split.cut)} to {format_time(split.log.times[-1])}; check the times, their zone and --cut"
            )
        self._first_seq = split.first_seq
        clicks = pl.select(asked=pl.int_range(split.size))
        self._lists = clicks.join(found, "asked", "left", maintain_order="left")["items"].list.head(split.rules.k)
        self.lacks_list = np.zeros(split.size, np.bool_)
        self.lacks_list[pairs.filter(pl.col("items").is_null())["target"].to_numpy()] = True
        self.notes = list(served.notes)
        if n_lacking := len(pairs) - len(found):
            self.notes.append(
                f"Left out for every model: {n_lacking:,} of {len(pairs):,} clicks ({n_lacking / len(pairs):.1%}), "
                f"for which {name} has no logged list."
            )

    def lists_for(self, clicks: Events, prefixes: Sessions) -> Sequence[Sequence[str]]:
        return [ids or [] for ids in self._lists.slice(clicks.first_seq - self._first_seq, clicks.size).to_list()]


def _pairs_of(split: Split) -> pl.DataFrame:
    """A row for each click that grades a list: its place in the test period, and that of its session's click before."""
    log = split.log
    replayed = slice(split.first_seq, None)
    order = np.argsort(split.session_numbers, kind="stable")
    asked = order[:-1]
    targets = order[1:]
    is_graded = (split.session_numbers[asked] == split.session_numbers[targets]) & split.scored[targets]
    if not split.rules.grades_reloads:
        is_graded &= log.items[replayed][asked] != log.items[replayed][targets]
    pairs = pl.DataFrame(
        {
            "asked": asked,
            "target": targets,
            "session": log.session_ids.gather(log.sessions[replayed][targets]),
            "start": log.times[replayed][asked],
            "end": log.times[replayed][targets],
        }
    )
    return pairs.filter(is_graded)


def _matched(pairs: pl.DataFrame, lists: pl.DataFrame) -> pl.DataFrame:
    """The pairs with the `items` of the last list from `start` to before `end`, or null."""
    if len(lists) >= _FEWEST_TO_TELL_PRECISION and (lists["time"] % SECOND == 0).all():
        # With its milliseconds cut off, the list that a click brought about would seem to have come before it.
        pairs = pairs.with_columns(pl.col("start", "end") // SECOND * SECOND)
    matched = pairs.sort("end").join_asof(
        lists, left_on="end", right_on="time", by="session", allow_exact_matches=False, check_sortedness=False
    )
    return matched.with_columns(items=pl.when(pl.col("time") >= pl.col("start")).then("items"))


def _with_lists_in_turn(pairs: pl.DataFrame, lists: pl.DataFrame, split: Split) -> pl.DataFrame:
    """No time lies between clicks of one millisecond. If their session has as many lists then, each gets its own."""
    log = split.log
    replayed = slice(split.first_seq, None)
    clicks = pl.DataFrame({"session": log.session_ids.gather(log.sessions[replayed]), "time": log.times[replayed]})
    clicks = clicks.with_columns(asked=pl.int_range(split.size))
    own = _in_turn(clicks).join(_in_turn(lists), ["session", "time", "turn", "turns"]).select("asked", own="items")
    return pairs.join(own, "asked", "left").with_columns(items=pl.coalesce("items", "own"))


def _in_turn(rows: pl.DataFrame) -> pl.DataFrame:
    """Those that share their session and time, each with its `turn` among so many `turns`."""
    tied = rows.filter(pl.struct("session", "time").is_duplicated())
    return tied.with_columns(
        turn=pl.int_range(pl.len()).over("session", "time"), turns=pl.len().over("session", "time")
    )
