"""The sessions that are still open, or still remembered, as clicks stream in."""

import numpy as np
from msgspec import Struct

from nextclick.recommenders.interface import CLICK, NO_SESSIONS, RECENT_CLICKS, Sessions, Update
from nextclick.recommenders.ragged import Ragged, grown
from nextclick.simulator.engine.archive import SessionArchive
from nextclick.simulator.engine.session_ids import SessionIds
from nextclick.simulator.engine.timeline import ENTRY, add_clicks, count_before, find_last_clicks
from nextclick.simulator.engine.window import Window
from nextclick.simulator.protocol.history import History
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.sessions import FOREVER
from nextclick.simulator.stored import State

_LEAST_ROOM = 256  # clicks; making room for one takes as long, and a server's batches are often of one
_SPARE_IDS = 4096


class Added(Struct, gc=False):
    """Where a batch of clicks went in the store."""

    prefixes: Sessions  # each click's session up to and including it
    rows: np.ndarray  # int32[n]: a small number for the session, which is used again once it has ended
    n_rows: int


class SessionStore:
    """Keeps each session's clicks in a row of its own, and a timeline with an entry for each click, by `seq`.

    Three things happen to a session, and for each a cursor moves along the timeline behind the newest click:

    - it is learned, when a boundary passes its clicks;
    - it is closed, when it has had no click for longer than the gap;
    - it is released, when nobody needs its clicks any more.

    A session that is learned and closed moves to an archive, where it takes far less room, or is dropped if no model
    will have to forget it. The `Sessions` that the store returns are valid until the next `add`.
    """

    def __init__(self, gap: int, archives: bool, first_seq: int, n_items: int) -> None:
        self.open_count = 0
        self._first_open = first_seq  # no session whose last click is before this one is open
        self._first_just_closed = first_seq
        self.first_unlearned = first_seq
        self.n_learned_items = n_items
        self._n_items = n_items
        self._gap = gap
        self._archives = archives
        self._timeline = Window(ENTRY, first_seq)
        self._clicks = Ragged(CLICK)
        self._archive = SessionArchive()
        self._ids = SessionIds()
        self._free_rows = np.zeros(0, np.int32)  # a stack, with a place for every row
        self._n_free = 0
        self._room = -1  # how many more clicks all of these can take
        self._added = self._blank_added(0)

    @classmethod
    def at_cut(cls, history: History, known: Update) -> "SessionStore":
        """Holds the history's sessions that are open, or must be forgotten later. `known` is `history.as_update()`."""
        log = history.log
        rules = history.rules
        gap = rules.gap or FOREVER
        if rules.protocol != "live":
            return cls(gap, rules.forgets, len(log), known.n_items)
        still_open = known.sessions.ending_from(history.cut - gap)
        session_ids = log.session_ids.gather(log.sessions[still_open.last_clicks["seq"]]).to_list()
        store = cls(gap, rules.forgets, len(log) - still_open.size, known.n_items)
        store._reopen(still_open.packed(), session_ids)
        if rules.forgets:
            store._archive.append(known.sessions.take(slice(known.sessions.size - still_open.size)))
        return store

    @classmethod
    def restored(cls, rules: Rules, state: State) -> "SessionStore":
        """The inverse of `state`. Each session has the row that it had."""
        store = cls(rules.gap or FOREVER, rules.forgets, state["first_held"], state["n_items"])
        store._timeline.extend(len(state["timeline"]))[:] = state["timeline"]
        store._first_open = state["first_open"]
        store.first_unlearned = state["first_unlearned"]
        store.n_learned_items = state["n_learned_items"]
        store.open_count = state["open_count"]
        store._ids = SessionIds.of(state["last_click"])
        store._fill_rows(
            state["rows"].astype(np.int32), state["n_rows"], _end_to_end(state["clicks"], state["lengths"])
        )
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
            "last_click": self._ids.as_dict(),
            "n_rows": len(self._free_rows),
            "rows": rows,
            "clicks": sessions.packed().clicks,
            "lengths": sessions.lengths,
            "archive": self._archive.state(),
        }

    def add(self, session_ids: list[str], items: np.ndarray, times: np.ndarray, now: int) -> Added:
        """Appends each click to its session, or starts a new session for it. Then closes those that have ended."""
        size = len(session_ids)
        if size > self._room:
            self._make_room(max(size, _LEAST_ROOM))
        self._room -= size
        timeline = self._timeline
        clicks = self._clicks
        if size != len(self._added.rows):  # its arrays are written again, since a lone click would notice new ones
            self._added = self._blank_added(size)
        id_numbers = self._ids.number(session_ids)
        n_free_before = self._n_free
        self._first_just_closed = self._first_open
        while True:
            added = self._added
            prefixes = added.prefixes
            self._n_free, clicks.used, self._n_items, self._first_open, n_closed = add_clicks(
                timeline.buffer,
                timeline.base,
                self._first_open,
                timeline.end,
                id_numbers,
                self._ids.last_clicks,
                items,
                times,
                self._n_items,
                self._gap,
                now,
                self._free_rows,
                self._n_free,
                clicks.values,
                clicks.spans,
                clicks.used,
                added.rows,
                prefixes.starts,
                prefixes.ends,
            )
            if clicks.used >= 0:
                break
            clicks.repack()
            self._added = self._blank_added(size)
            id_numbers = id_numbers[:0]
        timeline.end += size
        self.open_count += n_free_before - self._n_free - n_closed
        return added

    def just_closed(self, now: int) -> Sessions:
        """The sessions that the last `add` closed. Call it before any are released."""
        if self._first_open == self._first_just_closed:
            return NO_SESSIONS
        return self._sessions_ending(self._first_just_closed, now - self._gap, FOREVER)[1]

    def items_up_to(self, first_seq: int) -> np.ndarray:
        """How many distinct items the log has up to each click from this one on."""
        return self._timeline.records["n_items"][first_seq - self._timeline.first :]

    def is_open(self, session_id: str, now: int) -> bool:
        index = self._ids.last_click_of(session_id) - self._timeline.first
        return index >= 0 and now - self._timeline.records["time"].item(index) <= self._gap

    def open_items(self, session_id: str, now: int) -> list[int]:
        """The latest items of the session that a click with this id would continue, oldest first."""
        if not self.is_open(session_id, now):
            return []
        last = self._timeline.records[self._ids.last_click_of(session_id) - self._timeline.first]
        start = self._clicks.spans["start"][last["row"]]
        return self._clicks.values["item"][start : start + last["length"]][-RECENT_CLICKS:].tolist()

    def latest_sessions(self, session_ids: list[str]) -> Sessions:
        """The open session of each id, or an empty span where it has none."""
        seqs = self._ids.last_clicks_of(session_ids)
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
        rows = np.arange(sessions.size, dtype=np.int32)
        self._fill_rows(rows, sessions.size, sessions)
        self._ids = SessionIds(session_ids, np.arange(sessions.size) + self._timeline.end)
        entries = self._timeline.extend(sessions.size)
        entries["time"] = sessions.last_clicks["time"]
        entries["next_time"] = FOREVER
        entries["row"] = rows
        entries["length"] = sessions.lengths
        self.first_unlearned = self._timeline.end
        self.open_count = sessions.size

    def _fill_rows(self, rows: np.ndarray, n_rows: int, sessions: Sessions) -> None:
        """Gives an empty store so many rows, and copies packed sessions into some of them."""
        is_free = np.ones(n_rows, np.bool_)
        is_free[rows] = False
        self._free_rows = np.append(np.flatnonzero(is_free), rows).astype(np.int32)
        self._n_free = n_rows - len(rows)
        lengths = sessions.lengths
        self._clicks.reserve(rows, n_rows, lengths.astype(np.int32))
        shifts = np.repeat(self._clicks.spans["start"][rows] - sessions.starts, lengths)
        self._clicks.values[np.arange(len(shifts)) + shifts] = sessions.clicks
        self._clicks.spans["length"][rows] = lengths

    def _make_room(self, n_clicks: int) -> None:
        """Clears out what has ended, and makes sure of room for so many clicks, even if each starts a session."""
        if passed := min(self._first_open, self.first_unlearned) - self._timeline.first:
            finished = self._free_before(self._timeline.records["time"].item(passed - 1) + 1)
            if self._archives:
                self._archive.append(finished)
        if len(self._ids) > 2 * self.open_count + _SPARE_IDS:
            self._ids = self._ids.since(self._first_open)
        self._ids.reserve(n_clicks)
        self._timeline.reserve(n_clicks)
        if (missing := n_clicks - self._n_free) > 0:
            self._add_rows(missing + len(self._free_rows) // 8)
        self._room = n_clicks
        self._added = self._blank_added(0)

    def _add_rows(self, count: int) -> None:
        """They go under the freed rows, which have room for some clicks already."""
        n_rows = len(self._free_rows) + count
        self._free_rows = np.append(np.arange(n_rows - count, n_rows, dtype=np.int32)[::-1], self._free_rows)
        self._n_free += count
        self._clicks.spans = grown(self._clicks.spans, n_rows)

    def _blank_added(self, size: int) -> Added:
        prefixes = Sessions(self._clicks.values, np.empty(size, np.int64), np.empty(size, np.int64))
        return Added(prefixes, np.empty(size, np.int32), len(self._free_rows))

    def _free_before(self, time: int) -> Sessions:
        """Gives up the rows of the sessions that ended before `time`. Their clicks stay until the next `add`."""
        first, sessions, rows = self._sessions_ending(self._timeline.first, time, FOREVER)
        self._timeline.drop_before(first)
        self._clicks.spans["length"][rows] = 0
        self._free_rows[self._n_free : self._n_free + len(rows)] = rows
        self._n_free += len(rows)
        return sessions

    def _sessions_ending(self, seq: int, before: int, quiet_until: int) -> tuple[int, Sessions, np.ndarray]:
        """Moves a cursor from `seq` past the clicks before a time, and finds the sessions that end on the way.

        A session ends at a click if it has no further click before `quiet_until`. Returns the cursor's new place,
        those sessions, and their rows.
        """
        timeline = self._timeline
        first = seq - timeline.base
        passed = count_before(timeline.buffer, first, timeline.end - timeline.base, before)
        if not passed:
            return seq, NO_SESSIONS, NO_SESSIONS.starts
        rows = np.empty(passed, np.int64)
        starts = np.empty(passed, np.int64)
        ends = np.empty(passed, np.int64)
        n_found = find_last_clicks(timeline.buffer, first, self._clicks.spans, quiet_until, rows, starts, ends)
        return seq + passed, Sessions(self._clicks.values, starts[:n_found], ends[:n_found]), rows[:n_found]


def _end_to_end(clicks: np.ndarray, lengths: np.ndarray) -> Sessions:
    ends = lengths.cumsum(dtype=np.int64)
    return Sessions(clicks, ends - lengths, ends)
