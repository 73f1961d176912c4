"""Each visitor's latest clicks across sessions, and which of them led to a cart or a purchase."""

from itertools import repeat
from typing import NamedTuple

import numpy as np

from nextclick.recommenders.interface import NO_SEQ, RECENT_CLICKS, Sessions
from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.trails import TRAIL_LENGTH, empty_trails
from nextclick.simulator.engine.timeline import count_before
from nextclick.simulator.engine.window import Window
from nextclick.simulator.events.batch import CART, NO_VISITOR, VIEW, Events
from nextclick.simulator.events.log import Log
from nextclick.simulator.events.stream import LogStream
from nextclick.simulator.protocol.history import History
from nextclick.simulator.protocol.sessions import FOREVER
from nextclick.simulator.stored import State

REMEMBERED_CLICKS = 1 << 21
"""A trail reaches back over this many of the log's clicks, which bounds the store's memory."""

_CLICKS_AT_ONCE = 1 << 16
_LINKED_CLICK = np.dtype(
    [
        ("time", np.int64),
        ("carted_at", np.int64),  # FOREVER until it is
        ("bought_at", np.int64),
        ("item", np.int32),
        ("back", np.int32),  # how far before it in the log the visitor's previous click is; 0 if there is none
    ]
)


class Reach(NamedTuple):
    """How far back from an event its visitor's clicks are remembered."""

    clicks: int
    milliseconds: int


def has_trails(log: Log) -> bool:
    """Whether trails would tell a model anything that the sessions do not."""
    has_visitors = log.details is not None and "visitor" in log.details
    return has_visitors or log.ids_are_visitors or (log.outcomes is not None and len(log.outcomes) > 0)


class TrailStore:
    """Links each click to its visitor's previous one, or to its session id's if the visitor is unknown.

    It takes a whole batch before any of its queries is answered. So all that it holds is dated, and `trails_of` shows
    only what lay before the query.
    """

    def __init__(self, history: History, state: State | None = None) -> None:
        rules = history.rules
        self.boundary = history.cut
        """Models see nothing of other sessions from this time on. The engine moves it as they learn."""
        self._reach = Reach(REMEMBERED_CLICKS, rules.keep if rules.forgets and rules.keep else FOREVER)
        self._by_session: dict[str, int] = {}  # the `seq` of each id's latest click
        self._by_visitor: dict[str, int] = {}
        if state is None:
            self._read(history.log)
        else:
            self._restore(state)

    def add(self, events: Events) -> None:
        if not events.size:
            return
        self._forget_before(events.times.item(0))
        starts = self._latest_clicks(events)
        kinds = np.full(events.size, VIEW, np.uint8) if events.kinds is None else events.kinds
        self._clicks.extend(events.n_clicks)
        held = (self._clicks.records, self._clicks.first, self._reach)
        _link(*held, events.first_seq, starts, kinds, events.items, events.times)

    def trails_of(self, queries: Sessions) -> np.ndarray:
        """`FollowsVisitors.trails_of`."""
        trails = empty_trails(queries, TRAIL_LENGTH)
        _write_trails(self._clicks.records, self._clicks.first, self._reach, self.boundary, *queries, trails)
        return trails

    def state(self) -> State:
        """Later events change nothing in it."""
        return {
            "clicks": self._clicks.records.copy(),
            "first": self._clicks.first,
            "boundary": self.boundary,
            "by_session": self._by_session.copy(),
            "by_visitor": self._by_visitor.copy(),
        }

    def _restore(self, state: State) -> None:
        self._clicks = Window(_LINKED_CLICK, state["first"])
        self._clicks.extend(len(state["clicks"]))[:] = state["clicks"]
        self.boundary = state["boundary"]
        self._by_session = dict(state["by_session"])
        self._by_visitor = dict(state["by_visitor"])

    def _read(self, log: Log) -> None:
        first = max(0, len(log) - REMEMBERED_CLICKS)
        self._clicks = Window(_LINKED_CLICK, first)
        stream = LogStream(log, first, np.zeros(len(log) - first, np.bool_))
        for start in range(first, len(log), _CLICKS_AT_ONCE):
            self.add(stream.events(start, start + _CLICKS_AT_ONCE))

    def _latest_clicks(self, events: Events) -> np.ndarray:
        """int64[events]: the `seq` of the click that each event's trail goes on from, or NO_SEQ."""
        by_session = self._by_session
        by_visitor = self._by_visitor
        kinds = repeat(VIEW) if events.kinds is None else events.kinds.tolist()
        seq = events.first_seq
        latest = []
        for session, visitor, kind in zip(events.sessions, events.visitors or repeat(NO_VISITOR), kinds, strict=False):
            is_known = kind == VIEW and visitor != NO_VISITOR
            latest.append(by_visitor.get(visitor, NO_SEQ) if is_known else by_session.get(session, NO_SEQ))
            if is_known:
                by_visitor[visitor] = seq
            if kind == VIEW:
                by_session[session] = seq
                seq += 1
        return np.array(latest, np.int64)

    def _forget_before(self, now: int) -> None:
        """Drops the clicks that no later event can reach, and now and then their ids."""
        clicks = self._clicks
        clicks.drop_before(clicks.end - 1 - self._reach.clicks)
        held = clicks.records
        clicks.drop_before(clicks.first + count_before(held, 0, len(held), now - self._reach.milliseconds))
        for latest in (self._by_session, self._by_visitor):
            if len(latest) > 5 * (clicks.end - clicks.first) // 4 + 4096:
                for gone in [name for name, seq in latest.items() if seq < clicks.first]:
                    del latest[gone]


@hot_kernel
def _is_in_reach(held: np.ndarray, first: int, reach: Reach, seq: int, from_seq: int, from_time: int) -> bool:
    """Whether an event remembers the click `seq`. That does not depend on when older clicks were dropped."""
    return seq >= max(first, from_seq - reach.clicks) and held[seq - first]["time"] >= from_time - reach.milliseconds


@hot_kernel
def _previous(held: np.ndarray, first: int, seq: int) -> int:
    back = held[seq - first]["back"]
    return seq - back if back else NO_SEQ


@hot_kernel
def _link(
    held: np.ndarray,
    first: int,
    reach: Reach,
    next_seq: int,
    starts: np.ndarray,
    kinds: np.ndarray,
    items: np.ndarray,
    times: np.ndarray,
) -> None:
    """Writes each new click. A cart or a purchase marks the visitor's latest click on its item, if there is one."""
    for row in range(len(starts)):
        seq = starts[row]
        if kinds[row] == VIEW:
            click = held[next_seq - first]
            click["time"] = times[row]
            click["item"] = items[row]
            click["carted_at"] = FOREVER
            click["bought_at"] = FOREVER
            click["back"] = next_seq - seq if _is_in_reach(held, first, reach, seq, next_seq, times[row]) else 0
            next_seq += 1
            continue
        for _ in range(TRAIL_LENGTH):
            if not _is_in_reach(held, first, reach, seq, next_seq, times[row]):
                break
            click = held[seq - first]
            if click["item"] == items[row]:
                if kinds[row] == CART:
                    click["carted_at"] = min(click["carted_at"], times[row])
                else:
                    click["bought_at"] = min(click["bought_at"], times[row])
                break
            seq = _previous(held, first, seq)


@hot_kernel
def _write_trails(
    held: np.ndarray,
    first: int,
    reach: Reach,
    boundary: int,
    clicks: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    trails: np.ndarray,
) -> None:
    for query in range(len(starts)):
        own = ends[query] - 1  # moves back through the session, in step with the trail
        last_seq = clicks[own]["seq"]
        now = clicks[own]["time"]
        seq = last_seq
        length = 0
        for _ in range(RECENT_CLICKS):
            if length == trails.shape[1] or not _is_in_reach(held, first, reach, seq, last_seq, now):
                break
            while own > starts[query] and clicks[own]["seq"] > seq:
                own -= 1
            click = held[seq - first]
            is_own = clicks[own]["seq"] == seq
            known_before = now if is_own else min(now, boundary)
            if is_own or click["time"] < known_before:
                entry = trails[query, length]
                entry["time"] = click["time"]
                entry["item"] = click["item"]
                entry["is_earlier"] = not is_own
                entry["is_carted"] = click["carted_at"] < known_before
                entry["is_bought"] = click["bought_at"] < known_before
                length += 1
            seq = _previous(held, first, seq)
