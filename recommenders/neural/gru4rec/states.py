"""Hidden states for queries: one GRU step per new click, batched across sessions."""

from itertools import pairwise

import numpy as np

from nextclick.recommenders.interface import NO_SEQ, Sessions
from nextclick.recommenders.kernels.compiler import kernel
from nextclick.recommenders.neural.gru4rec.network import GruNetwork
from nextclick.recommenders.neural.online.item_rows import NO_ROW
from nextclick.recommenders.ragged import grown

_BLANK = 0  # the row of a session that has read nothing


class SessionStates:
    """Keeps two checkpoints of each open session: after the first and after the last of its latest queries.

    The last is where the next click goes on from. The first is for a batch that is asked again, which would
    otherwise read each session from its start.
    """

    def __init__(self, network: GruNetwork, item_rows: np.ndarray, known: np.ndarray) -> None:
        """`item_rows` has each item's row in the network's table, or NO_ROW. `known` flags the rows that are read."""
        self._network = network
        self._item_rows = item_rows
        self._known = known
        self._rows: dict[int, int] = {}  # by session
        self._free_rows: list[int] = []
        self._lengths = np.zeros((1, 2), np.int64)  # [row, checkpoint]: how many clicks it has read
        self._states = np.zeros((1, 2, len(network.layers), len(network.layers[0].recurrent)), np.float32)

    def __len__(self) -> int:
        return len(self._rows)

    def drop(self, session_ids: np.ndarray) -> None:
        self._free_rows += [self._rows.pop(session) for session in session_ids.tolist() if session in self._rows]

    def of(self, queries: Sessions) -> np.ndarray:
        """float32[n, layers, units], all zeros for a prefix with no known item."""
        # 1. Group the queries by session, shortest first, so that a session is read once for all of its queries.
        ids = queries.ids
        lengths = queries.lengths
        order = np.lexsort((lengths, ids))
        owners, extremes = _group(ids, order)
        sessions = ids[extremes[:, 0]]
        shortest = lengths[extremes[:, 0]]

        # 2. Read on from the later checkpoint that is not past the session's shortest query, or else from its start.
        rows = np.array([self._rows.get(session, _BLANK) for session in sessions.tolist()], np.int64)
        rows[self._lengths[rows, 0] > shortest] = _BLANK
        origins = rows, (self._lengths[rows, 1] <= shortest).astype(np.int64)
        unread = _unread_items(*queries, order, owners, self._lengths[origins], self._item_rows, self._known)
        states = self._read(self._states[origins], owners, *unread)

        # 3. Move the checkpoints last, since step 2 needed the old ones.
        is_real = sessions != NO_SEQ
        rows = self._rows_for(sessions[is_real].tolist())
        kept = extremes[is_real]
        self._lengths[rows] = lengths[kept]
        self._states[rows] = states[kept]
        return states

    def _read(
        self, origins: np.ndarray, owners: np.ndarray, items: np.ndarray, bounds: np.ndarray, depths: np.ndarray
    ) -> np.ndarray:
        """Steps the sessions side by side, and notes each query's state when its session reaches its depth."""
        counts = bounds[1:] - bounds[:-1]
        longest_first = np.argsort(-counts)  # so that those still reading are always the first
        current = origins[longest_first]
        cursors = bounds[longest_first]
        places = np.argsort(longest_first)[owners]
        still_reading = (len(counts) - np.bincount(counts).cumsum()).tolist()
        by_depth = np.argsort(depths)
        answered = [0, *np.bincount(depths).cumsum().tolist()]
        states = np.empty((len(owners), *origins.shape[1:]), np.float32)
        for depth, (first, end) in enumerate(pairwise(answered)):
            states[by_depth[first:end]] = current[places[by_depth[first:end]]]
            if n := still_reading[depth]:
                self._network.advance(items[cursors[:n] + depth], current[:n])
        return states

    def _rows_for(self, sessions: list[int]) -> np.ndarray:
        rows = self._rows
        free = self._free_rows
        for session in sessions:
            if session not in rows:
                rows[session] = free.pop() if free else len(rows) + 1
        self._lengths = grown(self._lengths, len(rows) + 1)
        self._states = grown(self._states, len(rows) + 1)
        return np.array([rows[session] for session in sessions], np.int64)


@kernel
def _group(ids: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each query's session, and each session's first and last query. A made-up prefix is a session of its own."""
    owners = np.empty(len(ids), np.int64)
    extremes = np.empty((len(ids), 2), np.int64)
    session = -1
    for query in order:
        if session < 0 or ids[query] == NO_SEQ or ids[query] != ids[extremes[session, 0]]:
            session += 1
            extremes[session, 0] = query
        owners[query] = session
        extremes[session, 1] = query
    return owners, extremes[: session + 1]


@kernel
def _unread_items(
    clicks: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    order: np.ndarray,
    owners: np.ndarray,
    read: np.ndarray,
    item_rows: np.ndarray,
    known: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows of the known items after each session's `read` clicks, their bounds, and each query's count of them."""
    items = []
    bounds = np.zeros(len(read) + 1, np.int64)
    depths = np.empty(len(order), np.int64)
    for query in order:
        session = owners[query]
        for click in clicks[starts[query] + read[session] : ends[query]]:
            row = item_rows[click["item"]] if click["item"] < len(item_rows) else NO_ROW
            if row != NO_ROW and known[row]:
                items.append(np.int64(row))
        read[session] = ends[query] - starts[query]
        bounds[session + 1] = len(items)
        depths[query] = len(items) - bounds[session]
    return np.array(items), bounds, depths
