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
from nextclick.recommenders.knn.arrays import Index, Scratch, Weighting
from nextclick.recommenders.knn.index import SessionIndex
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
        """The weights are those of `Weighting` and `SessionIndex`; one left out has no effect."""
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
        index, ranking = self.index, empty_ranking(queries.size, k)
        arrays = Index(
            index.postings.values,
            index.postings.spans,
            index.slots,
            index.entries,
            index.last_seqs,
            index.counts.clicks,
            index.n_sessions,
        )
        highest_item, keys = _survey(*queries)
        scratches = self._scratches_for(max(index.n_items, highest_item + 1))
        # Like queries in a row find their neighbours in the processor's cache, and equal ones are answered once.
        work = (*queries, keys.argsort(), np.zeros(1, np.int64), *ranking)
        shares = max(1, min(self._threads, queries.size // _QUERIES_WORTH_A_THREAD))
        run_shares(lambda i: search(arrays, self._weighting, scratches[i], *work), shares)
        return ranking

    def _scratches_for(self, n_items: int) -> list[Scratch]:
        held, n_slots = self._scratches, len(self.index.slots)
        if not held or len(held[0].scores) < n_items or len(held[0].candidate_of) < n_slots:
            self._scratches = [
                Scratch.of(self._weighting, n_slots, n_items + n_items // 4) for _ in range(self._threads)
            ]
        return self._scratches


@kernel
def _survey(clicks: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> tuple[int, np.ndarray]:
    """The highest item asked about, and for each query a key that sorts by its last item, then the ones before."""
    highest, keys = 0, np.zeros(len(starts), np.int64)
    for query in range(len(starts)):
        for click in clicks[starts[query] : ends[query]][-RECENT_CLICKS:]:
            highest = max(highest, click["item"])
            keys[query] = (keys[query] >> 19) + (np.int64(click["item"] + 1) << (62 - ITEM_BITS))
    return highest, keys
