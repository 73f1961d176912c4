"""What the four kNN models share: each is only a choice of weights."""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta

from nextclick.recommenders.interface import (
    RECENT_CLICKS,
    Config,
    Context,
    Range,
    Ranking,
    Recommender,
    Sessions,
    Update,
)
from nextclick.recommenders.kernels.compiler import kernel
from nextclick.recommenders.kernels.ranking import ITEM_BITS, empty_ranking
from nextclick.recommenders.knn.index import SessionIndex
from nextclick.recommenders.knn.layout import IndexArrays, Scratch, Weighting
from nextclick.recommenders.knn.search import search
from nextclick.recommenders.threads import run_shares

IdfWeight = Annotated[float, Meta(ge=0, le=1e6)]

STEPS = np.arange(RECENT_CLICKS + 1.0)
"""The axis of a weight table: s, or abs(q - q*)."""
LENGTH = np.maximum(STEPS, 1)[:, None]
POSITION = np.minimum(STEPS, LENGTH)
"""With LENGTH, the axes L and p of `Weighting.by_position`."""

NEIGHBOURHOOD = {"k": Range(50, 2000, log=True), "sample_size": Range(200, 10_000, log=True)}

_QUERIES_WORTH_A_THREAD = 16


class KnnConfig(Config, frozen=True):
    k: Annotated[int, Meta(ge=1, le=10_000)] = 300
    """How many of the most similar candidates are neighbours."""
    sample_size: Annotated[int, Meta(ge=1, le=1_000_000)] = 1500
    """How many of the most recent sessions that share an item with the current one are candidates."""


class SessionKnn(Recommender):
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
        self.index = SessionIndex(size_exponent, decay_days)
        self._weighting = Weighting(
            config.k,
            config.sample_size,
            np.ones_like(POSITION) if by_position is None else by_position,
            np.ones_like(STEPS) if by_steps_back is None else by_steps_back,
            np.ones(0) if by_distance is None else by_distance,
            float(idf),
            uses_prior=size_exponent != 0 or decay_days != math.inf,
            jaccard=jaccard,
        )
        self._threads = 1
        self._scratches: list[Scratch] = []

    def fit(self, history: Update, context: Context) -> None:
        self._threads = context.threads
        self.learn(history)

    def learn(self, update: Update) -> None:
        self.index.learn(update)

    def recommend(self, queries: Sessions, k: int) -> Ranking:
        index = self.index
        ranking = empty_ranking(queries.size, k)
        arrays = IndexArrays(
            index.postings.values,
            index.postings.spans,
            index.slots,
            index.entries,
            index.last_seqs,
            index.counts.clicks,
            index.n_sessions,
        )
        highest_item, keys = _highest_item_and_sort_keys(*queries)
        scratches = self._scratches_for(max(index.n_items, highest_item + 1))
        # Sorted, similar queries find their neighbours in the processor's cache, and equal ones are answered once.
        order = keys.argsort()
        taken = np.zeros(1, np.int64)
        shares = max(1, min(self._threads, queries.size // _QUERIES_WORTH_A_THREAD))
        run_shares(lambda i: search(arrays, self._weighting, scratches[i], *queries, order, taken, *ranking), shares)
        return ranking

    def _scratches_for(self, n_items: int) -> list[Scratch]:
        held = self._scratches
        n_slots = len(self.index.slots)
        if not held or len(held[0].scores) < n_items or len(held[0].candidate_of) < n_slots:
            self._scratches = [
                Scratch.of(self._weighting, n_slots, n_items + n_items // 4) for _ in range(self._threads)
            ]
        return self._scratches


@kernel
def _highest_item_and_sort_keys(clicks: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> tuple[int, np.ndarray]:
    """The highest item asked about, and for each query a key that sorts by its last item, then the ones before."""
    highest = 0
    keys = np.zeros(len(starts), np.int64)
    for query in range(len(starts)):
        for click in clicks[starts[query] : ends[query]][-RECENT_CLICKS:]:
            highest = max(highest, click["item"])
            keys[query] = (keys[query] >> 19) + (np.int64(click["item"] + 1) << (62 - ITEM_BITS))
    return highest, keys
