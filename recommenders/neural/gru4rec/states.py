"""Hidden states for queries: one GRU step per new click, batched across sessions."""

import numpy as np

from nextclick.recommenders.interface import NO_SEQ, Sessions
from nextclick.recommenders.kernels.compiler import hot_kernel, kernel
from nextclick.recommenders.neural.gru4rec.reader import SessionReader, Unread, copy_state
from nextclick.recommenders.neural.online.item_rows import NO_ROW
from nextclick.recommenders.ragged import grown

_BLANK = 0  # the row of a made-up prefix, which is never written


class SessionStates:
    """Keeps two checkpoints of each open session: after the first and after the last of its latest queries.

    The last is where the next click goes on from. The first is for a batch that is asked again, which would
    otherwise read each session from its start.
    """

    def __init__(self, reader: SessionReader, item_rows: np.ndarray, known: np.ndarray) -> None:
        """`item_rows` has each item's row in the network's table, or NO_ROW. `known` flags the rows that are read."""
        self._reader = reader
        self._item_rows = item_rows
        self._known = known
        self._rows: dict[int, int] = {}  # by session
        self._free_rows: list[int] = []
        self._lengths = np.zeros((1, 2), np.int64)  # [row, checkpoint]: how many clicks it has read
        self._states = np.zeros((1, 2, *reader.state_shape), np.float32)

    def __len__(self) -> int:
        return len(self._rows)

    def drop(self, session_ids: np.ndarray) -> None:
        freed = [self._rows.pop(session) for session in session_ids.tolist() if session in self._rows]
        self._lengths[freed] = 0
        self._free_rows += freed

    def of(self, queries: Sessions) -> np.ndarray:
        """float32[n, layers, units], all zeros for a prefix with no known item."""
        # 1. Group the queries by session, shortest first, so that a session is read once for all of its queries.
        ids = queries.ids
        lengths = queries.lengths
        order = np.lexsort((lengths, ids))
        sessions, bounds = _group(ids, order)
        rows = self._rows_for(sessions.tolist())

        # 2. Read on from the later checkpoint that is not past the session's shortest query, or else from its start.
        origins, read = _resume(self._lengths, self._states, rows, lengths, order, bounds)
        unread = _unread(*queries, order, bounds, read, self._item_rows, self._known)
        states = self._reader.read(origins, unread)

        # 3. Move the checkpoints last, since step 2 needed the old ones.
        _move_checkpoints(self._lengths, self._states, rows, lengths, order, bounds, states)
        return states

    def _rows_for(self, sessions: list[int]) -> np.ndarray:
        rows = self._rows
        free = self._free_rows
        for session in sessions:
            if session not in rows and session != NO_SEQ:
                rows[session] = free.pop() if free else len(rows) + 1
        self._lengths = grown(self._lengths, len(rows) + 1)
        self._states = grown(self._states, len(rows) + 1)
        return np.array([rows.get(session, _BLANK) for session in sessions], np.int64)


@kernel
def _group(ids: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sessions, and the bounds of their queries in `order`. A made-up prefix is a session of its own."""
    sessions = np.empty(len(ids), np.int64)
    bounds = np.zeros(len(ids) + 1, np.int64)
    count = 0
    for place, query in enumerate(order):
        if count == 0 or ids[query] == NO_SEQ or ids[query] != sessions[count - 1]:
            sessions[count] = ids[query]
            count += 1
        bounds[count] = place + 1
    return sessions[:count], bounds[: count + 1]


@kernel
def _resume(
    kept_lengths: np.ndarray,
    kept_states: np.ndarray,
    rows: np.ndarray,
    lengths: np.ndarray,
    order: np.ndarray,
    bounds: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The state that each session goes on from, and how many clicks that has read."""
    origins = np.zeros((len(rows), kept_states.shape[2], kept_states.shape[3]), np.float32)
    read = np.zeros(len(rows), np.int64)
    for session, row in enumerate(rows):
        shortest = lengths[order[bounds[session]]]
        checkpoint = 1 if kept_lengths[row, 1] <= shortest else 0
        if 0 < kept_lengths[row, checkpoint] <= shortest:
            read[session] = kept_lengths[row, checkpoint]
            copy_state(kept_states[row, checkpoint], origins[session])
    return origins, read


@kernel
def _unread(
    clicks: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    order: np.ndarray,
    bounds: np.ndarray,
    read: np.ndarray,
    item_rows: np.ndarray,
    known: np.ndarray,
) -> Unread:
    """The known items after each session's `read` clicks."""
    items = []
    item_bounds = np.zeros(len(bounds), np.int64)
    query_ends = np.empty(len(order), np.int64)
    for session, done in enumerate(read):
        for place in range(bounds[session], bounds[session + 1]):
            query = order[place]
            for click in clicks[starts[query] + done : ends[query]]:
                row = item_rows[click["item"]] if click["item"] < len(item_rows) else NO_ROW
                if row != NO_ROW and known[row]:
                    items.append(np.int64(row))
            done = ends[query] - starts[query]
            query_ends[place] = len(items)
        item_bounds[session + 1] = len(items)
    return Unread(np.array(items), item_bounds, order, bounds, query_ends)


@hot_kernel
def _move_checkpoints(
    kept_lengths: np.ndarray,
    kept_states: np.ndarray,
    rows: np.ndarray,
    lengths: np.ndarray,
    order: np.ndarray,
    bounds: np.ndarray,
    states: np.ndarray,
) -> None:
    for session, row in enumerate(rows):
        if row != _BLANK:
            for checkpoint, query in enumerate((order[bounds[session]], order[bounds[session + 1] - 1])):
                kept_lengths[row, checkpoint] = lengths[query]
                copy_state(states[query], kept_states[row, checkpoint])
