"""What the four kNN models share: each is only a choice of weights."""

import math
from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from nextclick.recommenders.history_parts import FitsInParts
from nextclick.recommenders.interface import (
    NO_SESSIONS,
    RECENT_CLICKS,
    Config,
    Context,
    Range,
    Ranking,
    Recommender,
    Sessions,
    Update,
)
from nextclick.recommenders.kernels.ahead import CompilesAhead
from nextclick.recommenders.kernels.compiler import with_fixed_types
from nextclick.recommenders.kernels.crew import Crew
from nextclick.recommenders.knn.candidates import Sample
from nextclick.recommenders.knn.index import SessionIndex
from nextclick.recommenders.knn.layout import Weighting, arrays_of
from nextclick.recommenders.knn.search import search
from nextclick.recommenders.knn.votes import Votes

IdfWeight = Annotated[float, Meta(ge=0, le=1e6)]

STEPS = np.arange(RECENT_CLICKS + 1.0)
"""The axis of a weight table: s, or abs(q - q*)."""
LENGTH = np.maximum(STEPS, 1)[:, None]
POSITION = np.minimum(STEPS, LENGTH)
"""With LENGTH, the axes L and p of `Weighting.by_position`."""

NEIGHBOURHOOD = {"k": Range(50, 2000, log=True), "sample_size": Range(200, 10_000, log=True)}

_QUERIES_WORTH_A_THREAD = 4
_QUERIES_WORTH_WAKING = 32  # a woken helper spins for longer than a server's usual batch takes
_PORTIONS_PER_HELPER = 20


class KnnConfig(Config, frozen=True):
    k: Annotated[int, Meta(ge=1, le=10_000)] = 300
    """How many of the most similar candidates are neighbours."""
    sample_size: Annotated[int, Meta(ge=1, le=1_000_000)] = 1500
    """How many of the most recent sessions that share an item with the current one are candidates."""


class SessionKnn(Recommender, FitsInParts, CompilesAhead):
    """Recommends what similar past sessions held, in three steps.

    1. The candidates are the `sample_size` most recent sessions that share an item with the current one.
    2. The neighbours are the `k` most similar candidates.
    3. An item's score is a sum over the neighbours that hold it.

    The models' equations use these letters:

        L     the number of clicks in the current session
        p     an item's last position in the current session, from 1
        s     how far back the newest item shared with a neighbour lies in the current session: 1 for the last click
        q     an item's last position in the neighbour
        q*    the greatest q among the shared items
        idf   ln(sessions / clicks on the item)
    """

    merges_ticks = True

    def __init__(
        self,
        config: KnnConfig,
        *,
        by_position: np.ndarray | None = None,
        by_steps_back: np.ndarray | None = None,
        by_distance: np.ndarray | None = None,
        idf: float = 0,
        jaccard: bool = False,
        size_exponent: float = 0,
        decay_days: float = math.inf,
    ) -> None:
        """`Weighting` and `SessionIndex` explain the arguments. One that is left out has no effect on the scores."""
        by_size = np.maximum(STEPS, 1) ** size_exponent
        self.index = SessionIndex(by_size, decay_days)
        self._weighting = Weighting(
            config.k,
            config.sample_size,
            np.ones_like(POSITION) if by_position is None else by_position,
            np.ones_like(STEPS) if by_steps_back is None else by_steps_back,
            np.ones(0) if by_distance is None else np.append(by_distance[:0:-1], by_distance),
            by_size,
            float(idf),
            overlap_alone=not (jaccard or size_exponent or decay_days < math.inf),
            jaccard=jaccard,
        )
        self._search = with_fixed_types(search)
        self._threads = 1
        self._fit_buffers()

    def fit(self, history: Update, context: Context) -> None:
        self.fit_parts([history], context)

    def fit_parts(self, parts: Iterable[Update], context: Context) -> None:
        self._threads = context.threads
        self.index.fit(parts)
        self._fit_buffers()

    def learn(self, update: Update) -> None:
        self.index.learn(update)
        sample, _ = self._buffers[0]
        if len(sample.marks) < len(self.index.arrays.slots) or len(sample.in_query) < len(self.index.arrays.spans):
            self._fit_buffers()

    def recommend(self, queries: Sessions, k: int) -> Ranking:
        n_helpers = max(0, min(self._threads, len(queries.starts) // _QUERIES_WORTH_A_THREAD) - 1)
        ranking, batch = self._batch(queries, k, 1 + _PORTIONS_PER_HELPER * n_helpers)
        buffers = self._buffers
        if n_helpers and len(queries.starts) >= _QUERIES_WORTH_WAKING:
            self._crew.wake(n_helpers, lambda helper: self._search(*batch, *buffers[helper], True))
        self._search(*batch, *buffers[0], False)
        return ranking

    def largest_kernel(self) -> tuple[Any, tuple[Any, ...]]:
        _, batch = self._batch(NO_SESSIONS, 1, 1)
        return search, (*batch, *self._buffers[0], False)

    def _batch(self, queries: Sessions, k: int, n_portions: int) -> tuple[Ranking, tuple[Any, ...]]:
        """An unwritten ranking, and the arguments of `search` that all threads share."""
        n = len(queries.starts)
        ranking = Ranking(np.empty((n, k), np.int32), np.empty((n, k), np.float32))
        keys = np.empty(n, np.int64)  # by which it sorts the queries
        return ranking, (
            self.index.arrays,
            self._weighting,
            *arrays_of(queries),
            keys,
            *ranking,
            n_portions,
            self._crew.board,
        )

    def _fit_buffers(self) -> None:
        """Sizes each thread's buffers to the index. Helpers that hold the old ones keep the old board, and retire."""
        n_slots = len(self.index.arrays.slots)
        n_items = len(self.index.arrays.spans)
        self._buffers = [
            (Sample.of(self._weighting, n_slots, n_items), Votes.of(self._weighting.k, n_items))
            for _ in range(self._threads)
        ]
        self._crew = Crew(self._threads - 1)
