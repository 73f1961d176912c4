"""The groups that replayed clicks fall into for breakdowns: new or returning visitor, and the columns of `--by`."""

from typing import NamedTuple

import numpy as np
import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.events.log import BY, Log
from nextclick.simulator.events.numbering import encode
from nextclick.simulator.protocol.sessions import session_numbers
from nextclick.simulator.wording import quoted

MAX_GROUPS = 50
MAX_COLUMNS = 4
NO_VALUE = "(none)"
BY_DAY = "day"
VISITOR = "visitor"
_VISITOR_GROUPS = ("new", "returning", "unknown")

GroupNames = dict[str, tuple[str, ...]]
"""By breakdown, the names of its groups."""


class ClickGroups(NamedTuple):
    names: GroupNames
    codes: np.ndarray | None
    """int32 for each replayed click: its groups in all breakdowns as one number, which `group_columns` takes apart."""

    @classmethod
    def of(cls, log: Log, first_seq: int, gap: int | None) -> "ClickGroups":
        columns = [] if log.details is None else [column for column in log.details if column.name.startswith(BY)]
        if len(columns) > MAX_COLUMNS:
            raise InputError(f"--by takes at most {MAX_COLUMNS} columns, not {len(columns)}")
        breakdowns = {column.name: _by_value(column[first_seq:]) for column in columns}
        if (visits := _by_visit(log, gap)) is not None:
            breakdowns = {VISITOR: (_VISITOR_GROUPS, visits[first_seq:])} | breakdowns
        if not breakdowns:
            return cls({}, None)
        names = {name: groups for name, (groups, _) in breakdowns.items()}
        codes = np.ravel_multi_index([places for _, places in breakdowns.values()], _shape(names))
        return cls(names, np.asarray(codes, np.int32))


def group_columns(names: GroupNames, codes: np.ndarray) -> list[pl.Series]:
    """For each breakdown, the group of each of these clicks."""
    places = np.unravel_index(codes, _shape(names))
    return [pl.Series(name, groups).gather(its) for (name, groups), its in zip(names.items(), places, strict=True)]


def is_group_column(name: str) -> bool:
    return name == VISITOR or name.startswith(BY)


def _shape(names: GroupNames) -> list[int]:
    return [len(groups) for groups in names.values()]


def _by_value(column: pl.Series) -> tuple[tuple[str, ...], np.ndarray]:
    """The distinct values in order, and each click's place among them."""
    name = quoted(column.name.removeprefix(BY))
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        raise InputError(f"--by {name} holds {column.dtype}, not text or numbers")
    values = column.cast(pl.String).str.strip_chars().replace("", None).fill_null(NO_VALUE)
    distinct = values.unique().sort()
    if len(distinct) > MAX_GROUPS:
        raise InputError(
            f"--by {name} has {len(distinct):,} values in the test period, and the limit is {MAX_GROUPS}: "
            "name a coarser column"
        )
    return tuple(distinct), distinct.search_sorted(values).to_numpy()


def _by_visit(log: Log, gap: int | None) -> np.ndarray | None:
    """Each click's place in `_VISITOR_GROUPS`. A visitor is new in the first session that the log has of them."""
    if log.visitors is not None:
        visitors, _ = encode(log.visitors)
        is_unknown = log.visitors.is_null().to_numpy()
    elif log.ids_are_visitors and gap is not None:
        visitors = log.sessions
        is_unknown = np.zeros(len(log), np.bool_)
    else:
        return None
    sessions = session_numbers(log, gap)
    first_session = np.empty(visitors.max() + 1, np.int32)
    first_session[visitors[::-1]] = sessions[::-1]  # of several values for one place, the last is kept
    places = (first_session[visitors] != sessions).astype(np.int8)
    places[is_unknown] = _VISITOR_GROUPS.index("unknown")
    return places
