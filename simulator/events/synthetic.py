"""A made-up shop whose clicks have the structure that recommenders learn from real ones."""

from typing import NamedTuple

import numpy as np
import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.events.log import Log
from nextclick.simulator.events.numbering import stable_order
from nextclick.simulator.events.times import DAY, HOUR, MINUTE, SECOND, parse_time

OPENING = parse_time("2024-03-04")
SHELF = 50
"""Items i and j are in one category when `i // SHELF == j // SHELF`."""

NEW_SHARE = 0.3
LONGEST_SESSION = 100

# How a click follows from the session so far, and how often.
REPEAT, GO_BACK, FOLLOW_LINK, BROWSE, STRAY = range(5)
MOVE_SHARES = (0.14, 0.07, 0.24, 0.39, 0.16)


class Assortment(NamedTuple):
    """The items that the shop sells."""

    appeal: np.ndarray  # float64[items]
    arrivals: np.ndarray  # float64[items], milliseconds after opening; -inf for the items there from the start
    links: np.ndarray  # int32[items, 3], the items that each one's page leads to

    def demand(self, time: float) -> np.ndarray:
        """Cumulative weights from 0. A new item starts as a hit and fades within days."""
        age = time - self.arrivals
        weights = self.appeal * (age >= 0) * (1 + 25 * np.exp(-np.abs(age) / DAY))
        return np.concatenate([[0], np.cumsum(weights)])


def synthetic_shop(clicks: int = 200_000, items: int = 5_000, days: float = 14, seed: int = 0) -> Log:
    """Exactly `clicks` clicks on at most `items` items. The same arguments give the same log."""
    if clicks < 1 or items < 1 or days * DAY < MINUTE:
        raise InputError("a synthetic shop needs at least one click, one item and one minute")
    random = np.random.default_rng(seed)
    span = round(days * DAY)
    assortment = _draw_assortment(random, items, span)
    lengths = _session_lengths(random, clicks)
    bounds = np.concatenate([[0], np.cumsum(lengths)])
    sessions = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    starts = _session_starts(random, len(lengths), span)

    moves = np.searchsorted(np.cumsum(MOVE_SHARES[:-1]), random.random(clicks, np.float32)).astype(np.int8)
    moves[bounds[:-1]] = BROWSE
    clicked = _browse(random, assortment, starts, bounds, moves, span)
    _follow_on(random, assortment, starts, bounds, moves, clicked)
    times = OPENING + _click_times(random, starts, bounds, span)

    session_ids = "s" + pl.int_range(1, len(lengths) + 1, eager=True).cast(pl.String)
    item_ids = pl.Series(100_000 + random.permutation(items)).cast(pl.String)
    note = f"These clicks are synthetic: a made-up shop, generated from seed {seed}."
    return Log(sessions, clicked, times, session_ids, item_ids, (note,)).take(stable_order(times))


def _draw_assortment(random: np.random.Generator, items: int, span: int) -> Assortment:
    shelves, places = np.divmod(np.arange(items), SHELF)
    appeal = (shelves + 3.0) ** -0.8 * random.lognormal(0, 1.2, items)
    is_new = (random.random(items) < NEW_SHARE) & (places > 0)
    arrivals = np.where(is_new, random.uniform(-DAY, span, items), -np.inf)
    # Most links stay in the category; the rest lead to accessories in the next one.
    links = shelves[:, None] * SHELF + random.integers(0, SHELF * 5 // 4, (items, 3))
    return Assortment(appeal, arrivals, (links % items).astype(np.int32))


def _session_lengths(random: np.random.Generator, clicks: int) -> np.ndarray:
    """The lengths of the sessions: about four clicks, with a long tail. They add up to `clicks`."""
    lengths = np.ceil(random.lognormal(0.92, 0.82, clicks // 3 + 100)).clip(1, LONGEST_SESSION).astype(np.int64)
    ends = np.cumsum(lengths)
    return np.diff(ends[ends < clicks], prepend=0, append=clicks)


def _session_starts(random: np.random.Generator, count: int, span: int) -> np.ndarray:
    """When sessions start, in order: few at night, many at noon and most in the evening."""
    edges = np.linspace(0, span, span // (10 * MINUTE) + 2)
    traffic = np.interp(edges[1:] % DAY / HOUR, [0, 4, 8, 12, 16, 20, 24], [3, 1, 5, 8, 7, 10, 3])
    so_far = np.concatenate([[0], np.cumsum(traffic)])
    return np.interp(np.sort(random.random(count)) * so_far[-1], so_far, edges).astype(np.int64)


def _browse(
    random: np.random.Generator,
    assortment: Assortment,
    starts: np.ndarray,
    bounds: np.ndarray,
    moves: np.ndarray,
    span: int,
) -> np.ndarray:
    """An item for every click by current demand: from the session's category, or from anywhere for a stray."""
    clicked = np.empty(bounds[-1], np.int32)
    items = len(assortment.appeal)
    periods = np.linspace(0, span, min(span // (2 * HOUR), 200) + 2)
    firsts = np.searchsorted(starts, periods)
    firsts[-1] = len(starts)
    for time, first, last in zip(periods, firsts, firsts[1:], strict=False):
        demand = assortment.demand(time)
        wanted = np.searchsorted(demand, random.random(last - first) * demand[-1], "right") - 1
        shelf = np.repeat(wanted - wanted % SHELF, np.diff(bounds[first : last + 1]))
        rows = slice(bounds[first], bounds[last])
        strays = moves[rows] == STRAY
        low = np.where(strays, 0, demand[shelf])
        high = np.where(strays, demand[-1], demand[np.minimum(shelf + SHELF, items)])
        clicked[rows] = np.searchsorted(demand[:-1], random.uniform(low, high), "right") - 1
    return clicked


def _follow_on(
    random: np.random.Generator,
    assortment: Assortment,
    starts: np.ndarray,
    bounds: np.ndarray,
    moves: np.ndarray,
    clicked: np.ndarray,
) -> None:
    """Overwrite the clicks that depend on earlier ones, a position at a time across all sessions."""
    sessions = np.arange(len(starts))
    for position in range(1, LONGEST_SESSION):
        sessions = sessions[bounds[sessions] + position < bounds[sessions + 1]]
        rows = bounds[sessions] + position
        move = moves[rows]
        previous = clicked[rows - 1]
        earlier = clicked[rows - random.integers(1, position + 1, len(rows))]
        linked = assortment.links[previous, (3 * random.random(len(rows)) ** 2).astype(np.intp)]
        follows = (move == FOLLOW_LINK) & (assortment.arrivals[linked] <= starts[sessions])
        clicked[rows] = np.select(
            [move == REPEAT, move == GO_BACK, follows], [previous, earlier, linked], clicked[rows]
        )


def _click_times(random: np.random.Generator, starts: np.ndarray, bounds: np.ndarray, span: int) -> np.ndarray:
    """Pauses of about a minute. A session that would outlast the log starts earlier."""
    times = np.cumsum(random.lognormal(np.log(50 * SECOND), 1, bounds[-1]).clip(SECOND, 25 * MINUTE).astype(np.int64))
    firsts = times[bounds[:-1]]
    lasts = times[bounds[1:] - 1]
    times += np.repeat(np.minimum(starts - firsts, span - 1 - lasts), np.diff(bounds))
    return times.clip(0, out=times)
