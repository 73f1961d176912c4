"""Hidden states for queries: one GRU step per new click, batched across sessions."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from nextclick.recommenders.interface import NO_SEQ, Sessions
from nextclick.recommenders.neural.gru4rec.network import Network


class Checkpoint(NamedTuple):
    length: int  # clicks of the session read so far
    state: np.ndarray  # [layers, units]


class Round(NamedTuple):
    """Some sessions each read one item; then the states of some sessions answer these rows of the queries."""

    stepping: list[int]
    items: list[int]
    answering: list[int]
    rows: list[int]


class SessionStates:
    """Keeps each open session's state after the first and the last of its latest queries.

    The last is where the next click goes on from. The first is for a batch that is asked again, which would
    otherwise read each session from its start.
    """

    def __init__(self, network: Network, known: np.ndarray) -> None:
        self._network, self._known = network, known
        self._start = Checkpoint(0, np.zeros((len(network.layers), len(network.layers[0].recurrent)), np.float32))
        self._checkpoints: dict[int, list[Checkpoint]] = {}

    def __len__(self) -> int:
        return len(self._checkpoints)

    def drop(self, session_ids: np.ndarray) -> None:
        for session in session_ids.tolist():
            self._checkpoints.pop(session, None)

    def of(self, queries: Sessions) -> np.ndarray:
        """float32[n, layers, units], all zeros for a prefix with no known item."""
        ids, lengths = queries.ids.tolist(), queries.lengths.tolist()
        rows_of: dict[int, list[int]] = {}  # a made-up prefix is a session of its own, under a negative key
        for row in sorted(range(queries.size), key=lengths.__getitem__):
            rows_of.setdefault(-1 - row if ids[row] == NO_SEQ else ids[row], []).append(row)

        origins = [self._resume(session, lengths[rows[0]]) for session, rows in rows_of.items()]
        states = self._read(queries, list(rows_of.values()), origins)

        for session, rows in rows_of.items():
            if session >= 0:
                kept = [rows[-1], rows[0]][: len(rows)]
                self._checkpoints[session] = [Checkpoint(lengths[row], states[row].copy()) for row in kept]
        return states

    def _resume(self, session: int, length: int) -> Checkpoint:
        for checkpoint in self._checkpoints.get(session, ()):
            if checkpoint.length <= length:
                return checkpoint
        return self._start

    def _read(self, queries: Sessions, groups: list[list[int]], origins: list[Checkpoint]) -> np.ndarray:
        """Takes each session from its origin to its longest query, noting the state at each query on the way."""
        starts, ends = queries.starts.tolist(), queries.ends.tolist()
        items, known = queries.clicks["item"], self._known
        rounds: defaultdict[int, Round] = defaultdict(lambda: Round([], [], [], []))
        for session, (rows, origin) in enumerate(zip(groups, origins, strict=True)):
            depth, read = 0, origin.length
            for row in rows:
                for item in items[starts[row] + read : ends[row]].tolist():
                    if item < len(known) and known[item]:
                        depth += 1
                        rounds[depth].stepping.append(session)
                        rounds[depth].items.append(item)
                read = ends[row] - starts[row]
                rounds[depth].answering.append(session)
                rounds[depth].rows.append(row)

        current = np.array([origin.state for origin in origins])
        states = np.empty((queries.size, *self._start.state.shape), np.float32)
        for _, turn in sorted(rounds.items()):
            if turn.stepping:
                current[turn.stepping] = self._network.advance(turn.items, current[turn.stepping])
            states[turn.rows] = current[turn.answering]
        return states
