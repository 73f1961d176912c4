"""`hybrid`: the other models propose and describe candidates, and a small network ranks them."""

import logging

import numpy as np

from nextclick.recommenders.hybrid.config import HybridConfig
from nextclick.recommenders.hybrid.parts import QUERIES_AT_ONCE, Parts
from nextclick.recommenders.hybrid.ranker import Ranker
from nextclick.recommenders.hybrid.rehearsal import learn_votes, rehearse
from nextclick.recommenders.hybrid.training import train_ranker
from nextclick.recommenders.interface import Context, Range, Ranking, Recommender, Sessions, Update, Weights
from nextclick.recommenders.kernels.ranking import empty_ranking
from nextclick.recommenders.trails import FollowsVisitors

_log = logging.getLogger("nextclick")


class Hybrid(Recommender, FollowsVisitors):
    """Ranks a shortlist of candidates with a small network, from what other models say about each.

        x(i) = about 16 * log2(1 + each signal of candidate i)
        score(i) = softmax over the shortlist of network(x(i), a summary of every candidate's x)

    So scores are probabilities. `Parts` makes the shortlist and its signals, from the session and its visitor's
    trail, and `Ranker` is the network.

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
        "rehearsal": Range(40_000, 250_000, log=True),
        "units": [16, 32, 64],
        "epochs": Range(3, 16, log=True),
        "learning_rate": Range(0.002, 0.02, log=True),
    }

    def __init__(self, config: HybridConfig) -> None:
        self.config = config
        self.parts = Parts(config)
        self.merges_ticks = self.parts.merges_ticks  # type: ignore[misc]

    def fit(self, history: Update, context: Context) -> None:
        self._train(history, context)
        self.parts.fit(history, context)

    def learn(self, update: Update) -> None:
        self.parts.learn(update)

    def recommend(self, queries: Sessions, k: int) -> Ranking:
        ranking = empty_ranking(queries.size, k)
        for first in range(0, queries.size, QUERIES_AT_ONCE):
            rows = slice(first, first + QUERIES_AT_ONCE)
            some = queries.take(rows)
            shortlists = self.parts.shortlists(some, self.trails_of(some))
            self._ranker.rank(shortlists, Ranking(ranking.items[rows], ranking.scores[rows]))
        return ranking

    def close(self, session_ids: np.ndarray) -> None:
        self.parts.close(session_ids)

    def weights(self) -> Weights:
        owners = {"ranker": self._ranker._asdict(), "gru": self.parts.gru.weights() if self.parts.gru else {}}
        named = {f"{owner}.{name}": array for owner, arrays in owners.items() for name, array in arrays.items()}
        return named | {"votes": self.parts.votes, "vectors": self.parts.vectors, "layout": self.parts.layout}

    def restore(self, history: Update, weights: Weights, context: Context) -> None:
        """A ranker that was trained on other signals is trained again. The GRU is kept."""
        if np.array_equal(weights.get("layout", ()), self.parts.layout):
            self.parts.votes = weights["votes"]
            self._ranker = Ranker(**_owned_by("ranker", weights))
        else:
            _log.warning(
                "This hybrid's bundle is from an older version, so its ranker is trained again each time it is loaded. "
                "Train a new bundle to spare the wait."
            )
            self._train(history, context)
        self.parts.fit(history, context, weights.get("vectors"), _owned_by("gru", weights))

    def _train(self, history: Update, context: Context) -> None:
        """The votes come first, since the ranker must be trained on the candidates that they choose."""
        self.parts.votes = learn_votes(history, self.config, context)
        examples = rehearse(history, self.config, self.parts.votes, context)
        if examples is None:
            self._ranker = Ranker.untrained(self.parts.mask_of("neighbours", "walks"))
        else:
            self._ranker = train_ranker(examples, self.parts.usable_on(history), self.config, context.progress)


def _owned_by(owner: str, weights: Weights) -> Weights:
    prefix = f"{owner}."
    return {name.removeprefix(prefix): array for name, array in weights.items() if name.startswith(prefix)}
