"""`hybrid`: the other models propose and describe candidates, and a small network ranks them."""

import numpy as np

from nextclick.errors import InputError
from nextclick.recommenders.hybrid.config import HybridConfig
from nextclick.recommenders.hybrid.parts import QUERIES_AT_ONCE, SIGNALS, Parts
from nextclick.recommenders.hybrid.ranker import Ranker
from nextclick.recommenders.hybrid.rehearsal import rehearse
from nextclick.recommenders.hybrid.training import train_ranker
from nextclick.recommenders.interface import Context, Range, Ranking, Recommender, Sessions, Update, Weights
from nextclick.recommenders.kernels.ranking import empty_ranking


class Hybrid(Recommender):
    """Ranks a shortlist of candidates with a small network, from what other models say about each.

        x(i) = about 16 * log2(1 + each signal of candidate i)
        score(i) = softmax over the shortlist of output . relu(input x(i) + bias)

    So scores are probabilities. `Parts` makes the shortlist and its signals, and `Ranker` holds the three weights.

    The kNN proposes the cup, and the jug is only popular. So short a history trains no network:

    >>> import nextclick
    >>> import polars as pl
    >>> clicks = pl.DataFrame({
    ...     "session": [1, 1, 2, 3, 3],
    ...     "item": ["tea", "cup", "jug", "tea", "cup"],
    ...     "time": [f"2026-01-01T09:0{minute}" for minute in range(5)],
    ... })
    >>> result = nextclick.replay(clicks, "hybrid:gru=none", cut="2026-01-01T09:03", fill="none")
    >>> result.predictions["items"][-1].to_list()
    ['cup', 'jug']

    Reference: the design is nextclick's own, and docs/hybrid.md describes it. `Vstan`, `SequentialRules` and
    `GRU4Rec` cite the papers of its parts.
    """

    config_type = HybridConfig
    search_space = {
        "k": Range(100, 1000, log=True),
        "sample_size": Range(300, 5000, log=True),
        "candidates": [64, 112, 160],
        "rehearsal": Range(20_000, 150_000, log=True),
        "units": [16, 32, 64],
        "epochs": Range(3, 16, log=True),
        "learning_rate": Range(0.002, 0.02, log=True),
    }
    merges_ticks = True

    def __init__(self, config: HybridConfig) -> None:
        self.config = config
        self.parts = Parts(config)

    def fit(self, history: Update, context: Context) -> None:
        self._ranker = self._trained_ranker(history, context)
        self.parts.fit(history, context)

    def learn(self, update: Update) -> None:
        self.parts.learn(update)

    def recommend(self, queries: Sessions, k: int) -> Ranking:
        ranking = empty_ranking(queries.size, k)
        for first in range(0, queries.size, QUERIES_AT_ONCE):
            rows = slice(first, first + QUERIES_AT_ONCE)
            shortlists = self.parts.shortlists(queries.take(rows))
            self._ranker.rank(shortlists, Ranking(ranking.items[rows], ranking.scores[rows]))
        return ranking

    def close(self, session_ids: np.ndarray) -> None:
        self.parts.close(session_ids)

    def weights(self) -> Weights:
        owners = {"ranker": self._ranker._asdict(), "gru": self.parts.gru.weights() if self.parts.gru else {}}
        return {f"{owner}.{name}": array for owner, arrays in owners.items() for name, array in arrays.items()}

    def restore(self, history: Update, weights: Weights, context: Context) -> None:
        self._ranker = Ranker(**_owned_by("ranker", weights))
        if self._ranker.input.shape[1] != self.parts.n_signals:
            raise InputError("this hybrid was trained on other signals than this version has: train it again")
        self.parts.fit(history, context, _owned_by("gru", weights))

    def _trained_ranker(self, history: Update, context: Context) -> Ranker:
        examples = rehearse(history, self.config, context)
        if examples is None:
            return Ranker.untrained(self.parts.mask_of("neighbours", "walks"))
        return train_ranker(examples, self.parts.mask_of(*SIGNALS), self.config, context.progress)


def _owned_by(owner: str, weights: Weights) -> Weights:
    prefix = f"{owner}."
    return {name.removeprefix(prefix): array for name, array in weights.items() if name.startswith(prefix)}
