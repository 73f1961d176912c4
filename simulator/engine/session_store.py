"""The sessions that are still open, or still remembered, as clicks stream in."""

from itertools import count, repeat
from typing import NamedTuple

import numpy as np

from nextclick.recommenders.interface import CLICK, RECENT_CLICKS, Sessions, Update
from nextclick.recommenders.kernels.compiler import hot_kernel, kernel
from nextclick.recommenders.ragged import Ragged
from nextclick.simulator.engine.archive import SessionArchive
from nextclick.simulator.engine.window import Window
from nextclick.simulator.protocol.history import History
from nextclick.simulator.protocol.sessions import FOREVER
from nextclick.simulator.stored import State

NO_CLICK = -1
_ARCHIVED_TOGETHER = 64  # clicks; moving a few takes as long, and a server's batches are often of one
_TIMELINE_ENTRY = np.dtype(
    [
        ("time", np.int64),
        ("next_time", np.int64),  # of the session's next click; FOREVER while it has none
        ("row", np.int32),  # where the session's clicks are
        ("length", np.int32),  # the session's, up to this click
        ("n_items", np.int64),  # distinct items in the log, up to this click
    ]
)


class Added(NamedTuple):
    """Where a batch of clicks went in the store."""

    prefixes: Sessions  # each click's session up to and including it
    rows: np.ndarray  # int32[n]: a small number for the session, which is used again once it has ended
    n_rows: int
    repeats: np.ndarray  # bool[n]: the item is among the session's latest clicks


class SessionStore:
    """Keeps each session's clicks in a row of its own, and a timeline with an entry for each click, by `seq`.

    Three things happen to a session, and for each a cursor moves along the timeline behind the newest click:

    - it is learned, when a boundary passes its clicks;
    - it is closed, when it has had no click for longer than the gap;
    - it is released, when nobody needs its clicks any more.

    A session that is learned and closed but not yet released moves to an archive, where it takes far less room.
    The `Sessions` that the store returns are valid until the next `add`.
    """

    def __init__(self, gap: int, first_seq: int, n_items: int) -> None:
        self.open_count = 0
        self._first_open = first_seq  # no session whose last click is before this one is open
        self.first_unlearned = first_seq
        self.n_learned_items = n_items
        self._n_items = n_items
        self._gap = gap
        self._timeline = Window(_TIMELINE_ENTRY, first_seq)
        self._clicks = Ragged(CLICK)
        self._archive = SessionArchive()
        self._free_rows: list[int] = []
        self._n_rows = 0
        self._last_click: dict[str, int] = {}  # the `seq` of each session id's latest click

    @classmethod
    def at_cut(cls, history: History, known: Update) -> "SessionStore":
        """Holds the history's sessions that are open, or must be forgotten later. `known` is `history.as_update()`."""
        log = history.log
        rules = history.rules
        gap = rules.gap or FOREVER
        if rules.protocol != "live":
            return cls(gap, len(log), known.n_items)
        still_open = known.sessions.ending_from(history.cut - gap)
        session_ids = log.session_ids.gather(log.sessions[still_open.last_clicks["seq"]]).to_list()
        store = cls(gap, len(log) - still_open.size, known.n_items)
        store._reopen(still_open.packed(), session_ids)
        if rules.keep is not None and not rules.frozen:
            store._archive.append(known.sessions.take(slice(known.sessions.size - still_open.size)))
        return store

    @classmethod
    def restored(cls, gap: int, state: State) -> "SessionStore":
        """The inverse of `state`. Each session has the row that it had."""
        store = cls(gap, state["first_held"], state["n_items"])
        store._timeline.extend(len(state["timeline"]))[:] = state["timeline"]
        store._first_open = state["first_open"]
        store.first_unlearned = state["first_unlearned"]
        store.n_learned_items = state["n_learned_items"]
        store.open_count = state["open_count"]
        store._last_click = dict(state["last_click"])
        store._n_rows = state["n_rows"]
        store._free_rows = np.setdiff1d(np.arange(store._n_rows), state["rows"]).tolist()
        store._fill_rows(state["rows"].astype(np.int32), _end_to_end(state["clicks"], state["lengths"]))
        store._archive.append(_end_to_end(state["archive"]["clicks"], state["archive"]["lengths"]))
        return store

    def state(self) -> State:
        """Later clicks change nothing in it."""
        _, sessions, rows = self._sessions_ending(self._timeline.first, FOREVER, FOREVER)
        return {
            "timeline": self._timeline.records.copy(),
            "first_held": self._timeline.first,
            "first_open": self._first_open,
            "first_unlearned": self.first_unlearned,
            "n_items": self._n_items,
            "n_learned_items": self.n_learned_items,
            "open_count": self.open_count,
            "last_click": self._last_click.copy(),
            "n_rows": self._n_rows,
            "rows": rows,
            "clicks": sessions.packed().clicks,
            "lengths": sessions.lengths,
            "archive": self._archive.state(),
        }

    def add(self, session_ids: list[str], items: np.ndarray, times: np.ndarray) -> Added:
        """Appends each click to its session, or starts a new session for it."""
        self._archive_finished()
        timeline = self._timeline
        first_seq = timeline.end
        previous = self._previous_clicks(session_ids, first_seq)
        n_items = np.maximum(np.maximum.accumulate(items) + 1, self._n_items)
        timeline.extend(len(times))["n_items"] = n_items
        self._n_items = n_items.item(-1) if len(times) else self._n_items
        n_new = _link_to_sessions(timeline.records, timeline.first, times, previous, self._gap)
        rows = _assign_rows(timeline.records, timeline.first, previous, self._take_rows(n_new))
        self._clicks.reserve(rows, self._n_rows)
        starts, ends, repeats = _append_clicks(self._clicks.values, self._clicks.spans, rows, first_seq, items, times)
        self.open_count += n_new
        return Added(Sessions(self._clicks.values, starts, ends), rows, self._n_rows, repeats)

    def is_open(self, session_id: str, now: int) -> bool:
        index = self._last_click.get(session_id, NO_CLICK) - self._timeline.first
        return index >= 0 and now - self._timeline.records["time"].item(index) <= self._gap

    def open_items(self, session_id: str, now: int) -> list[int]:
        """The latest items of the session that a click with this id would continue, oldest first."""
        if not self.is_open(session_id, now):
            return []
        last = self._timeline.records[self._last_click[session_id] - self._timeline.first]
        start = self._clicks.spans["start"][last["row"]]
        return self._clicks.values["item"][start : start + last["length"]][-RECENT_CLICKS:].tolist()

    def latest_sessions(self, session_ids: list[str]) -> Sessions:
        """The open session of each id, or an empty span where it has none."""
        seqs = np.fromiter(map(self._last_click.get, session_ids, repeat(NO_CLICK)), np.int64, len(session_ids))
        is_held = seqs >= self._first_open
        last = self._timeline.records[seqs[is_held] - self._timeline.first]
        starts = np.zeros(len(seqs), np.int64)
        starts[is_held] = self._clicks.spans["start"][last["row"]]
        ends = starts.copy()
        ends[is_held] += last["length"]
        return Sessions(self._clicks.values, starts, ends)

    def open_sessions(self) -> Sessions:
        """In order of their last click."""
        return self._sessions_ending(self._first_open, FOREVER, FOREVER)[1]

    def learn_before(self, time: int) -> Sessions:
        """The sessions that got clicks since the last call, as they stood at `time`, in order of their last click."""
        self.first_unlearned, sessions, _ = self._sessions_ending(self.first_unlearned, time, time)
        if sessions.size:
            last_learned = self.first_unlearned - 1 - self._timeline.first
            self.n_learned_items = self._timeline.records["n_items"].item(last_learned)
        return sessions

    def close_at(self, now: int) -> Sessions:
        """The sessions whose pause has outgrown the gap since the last call."""
        self._first_open, sessions, _ = self._sessions_ending(self._first_open, now - self._gap, FOREVER)
        self.open_count -= sessions.size
        return sessions

    def release_before(self, time: int) -> Sessions:
        """Drops and returns the sessions that ended before `time`, which must have been closed and learned."""
        sessions = self._free_before(time)
        if not len(self._archive):
            return sessions
        if sessions.size:
            self._archive.append(sessions)
        return self._archive.pop_before(time)

    def _reopen(self, sessions: Sessions, session_ids: list[str]) -> None:
        """Takes in packed sessions that have been learned. Each stands in the timeline by its last click alone."""
        rows = self._take_rows(sessions.size)
        self._fill_rows(rows, sessions)
        self._last_click = dict(zip(session_ids, count(self._timeline.end)))
        entries = self._timeline.extend(sessions.size)
        entries["time"] = sessions.last_clicks["time"]
        entries["next_time"] = FOREVER
        entries["row"] = rows
        entries["length"] = sessions.lengths
        self.first_unlearned = self._timeline.end
        self.open_count = sessions.size

    def _fill_rows(self, rows: np.ndarray, sessions: Sessions) -> None:
        """Copies packed sessions into empty rows."""
        lengths = sessions.lengths
        self._clicks.reserve(rows, self._n_rows, lengths.astype(np.int32))
        shifts = np.repeat(self._clicks.spans["start"][rows] - sessions.starts, lengths)
        self._clicks.values[np.arange(len(shifts)) + shifts] = sessions.clicks
        self._clicks.spans["length"][rows] = lengths

    def _archive_finished(self) -> None:
        """Moves the sessions that are both closed and learned to the archive."""
        passed = min(self._first_open, self.first_unlearned) - self._timeline.first
        if passed >= _ARCHIVED_TOGETHER:
            self._archive.append(self._free_before(self._timeline.records["time"].item(passed - 1) + 1))

    def _free_before(self, time: int) -> Sessions:
        """Gives up the rows of the sessions that ended before `time`. Their clicks stay until the next `add`."""
        first, sessions, rows = self._sessions_ending(self._timeline.first, time, FOREVER)
        self._timeline.drop_before(first)
        self._clicks.spans["length"][rows] = 0
        self._free_rows += rows.tolist()
        return sessions

    def _sessions_ending(self, seq: int, before: int, quiet_until: int) -> tuple[int, Sessions, np.ndarray]:
        """Moves a cursor from `seq` past the clicks before a time, and finds the sessions that end on the way.

        A session ends at a click if it has no further click before `quiet_until`. Returns the cursor's new place,
        those sessions, and their rows.
        """
        entries = self._timeline.records[seq - self._timeline.first :]
        passed, rows, starts, ends = _last_clicks(entries, self._clicks.spans, before, quiet_until)
        return seq + passed, Sessions(self._clicks.values, starts, ends), rows

    def _previous_clicks(self, session_ids: list[str], first_seq: int) -> np.ndarray:
        """int64[n]: for each new click, the `seq` of the one before it with the same session id, or NO_CLICK."""
        if len(self._last_click) > 2 * self.open_count + 4096:  # forget the ids of closed sessions now and then
            self._last_click = {
                session_id: seq for session_id, seq in self._last_click.items() if seq >= self._first_open
            }
        firsts: dict[str, int] = {}  # `map` keeps these loops out of the interpreter
        first_places = np.fromiter(map(firsts.setdefault, session_ids, count()), np.int64, len(session_ids))
        latest = np.fromiter(map(self._last_click.get, firsts, repeat(NO_CLICK)), np.int64, len(firsts))
        previous = _chain_clicks(first_places, latest, first_seq)
        self._last_click.update(zip(firsts, latest.tolist(), strict=True))
        return previous

    def _take_rows(self, count: int) -> np.ndarray:
        """Rows for new sessions: freed ones first, and then new ones."""
        missing = max(0, count - len(self._free_rows))
        self._free_rows += range(self._n_rows, self._n_rows + missing)
        self._n_rows += missing
        first = len(self._free_rows) - count
        rows = np.array(self._free_rows[first:], np.int32)
        del self._free_rows[first:]
        return rows


def _end_to_end(clicks: np.ndarray, lengths: np.ndarray) -> Sessions:
    ends = lengths.cumsum(dtype=np.int64)
    return Sessions(clicks, ends - lengths, ends)


@kernel
def _chain_clicks(first_places: np.ndarray, latest: np.ndarray, first_seq: int) -> np.ndarray:
    """The `seq` of each click's previous one, given where in the batch its session id first appears.

    `latest` has each session id's last click, in that order, and is brought up to date.
    """
    previous = np.empty_like(first_places)
    session_ids = np.empty_like(first_places)  # numbered by first appearance in the batch
    n_ids = 0
    for i, first in enumerate(first_places):
        session_ids[i] = n_ids
        n_ids += first == i
        session_id = session_ids[first]
        previous[i] = latest[session_id]
        latest[session_id] = first_seq + i
    return previous


@hot_kernel
def _link_to_sessions(timeline: np.ndarray, first_seq: int, times: np.ndarray, previous: np.ndarray, gap: int) -> int:
    """Joins each new click to the one before it, or clears `previous` after a long pause. Counts the new sessions."""
    new = timeline[len(timeline) - len(times) :]
    n_sessions = 0
    for i in range(len(times)):
        new[i]["time"] = times[i]
        new[i]["next_time"] = FOREVER
        new[i]["length"] = 1
        if previous[i] >= first_seq and times[i] - timeline[previous[i] - first_seq]["time"] <= gap:
            before = timeline[previous[i] - first_seq]
            before["next_time"] = times[i]
            new[i]["length"] += before["length"]
        else:
            previous[i] = NO_CLICK
            n_sessions += 1
    return n_sessions


@kernel
def _assign_rows(timeline: np.ndarray, first_seq: int, previous: np.ndarray, free_rows: np.ndarray) -> np.ndarray:
    """Each new click's row: that of the click before it, or a free one if it starts a session."""
    new = timeline[len(timeline) - len(previous) :]
    rows = np.empty(len(previous), np.int32)
    taken = 0
    for i in range(len(previous)):
        if previous[i] == NO_CLICK:
            rows[i] = free_rows[taken]
            taken += 1
        else:
            rows[i] = timeline[previous[i] - first_seq]["row"]
        new[i]["row"] = rows[i]
    return rows


@kernel
def _append_clicks(
    clicks: np.ndarray, spans: np.ndarray, rows: np.ndarray, first_seq: int, items: np.ndarray, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Writes each click at the end of its row. Returns the starts and ends of the prefixes, and `Added.repeats`."""
    starts = np.empty(len(rows), np.int64)
    ends = np.empty(len(rows), np.int64)
    repeats = np.zeros(len(rows), np.bool_)
    for i in range(len(rows)):
        span = spans[rows[i]]
        end = span["start"] + span["length"]
        for at in range(max(span["start"], end - RECENT_CLICKS), end):
            repeats[i] |= clicks[at]["item"] == items[i]
        clicks[end]["seq"] = first_seq + i
        clicks[end]["time"] = times[i]
        clicks[end]["item"] = items[i]
        span["length"] += 1
        starts[i] = span["start"]
        ends[i] = end + 1
    return starts, ends, repeats


@kernel
def _last_clicks(
    entries: np.ndarray, spans: np.ndarray, before: int, quiet_until: int
) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
    """Counts the clicks before a time, and picks those that no click of their session follows before `quiet_until`.

    Returns the count, and the row, start and end of each picked click's session up to that click.
    """
    passed = 0
    while passed < len(entries) and entries[passed]["time"] < before:
        passed += 1
    rows = np.empty(passed, np.int64)
    starts = np.empty(passed, np.int64)
    ends = np.empty(passed, np.int64)
    n = 0
    for entry in entries[:passed]:
        if entry["next_time"] >= quiet_until:
            rows[n] = entry["row"]
            starts[n] = spans[entry["row"]]["start"]
            ends[n] = starts[n] + entry["length"]
            n += 1
    return passed, rows[:n], starts[:n], ends[:n]
