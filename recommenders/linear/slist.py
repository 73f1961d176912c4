"""`slist`: one item-to-item matrix, fitted by ridge regression to both similarity and order."""

from functools import partial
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
    Weights,
)
from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.kernels.ranking import empty_ranking, item_key, write_best
from nextclick.recommenders.linear.regression import normal_equations, solve
from nextclick.recommenders.linear.sparse import SparseRows, SparseSum, add_row, clear
from nextclick.recommenders.linear.training_set import training_set

Decay = Annotated[float, Meta(ge=0.01, le=1e6)]


class SlistConfig(Config, frozen=True):
    alpha: Annotated[float, Meta(ge=0, le=1)] = 0.4
    """The share of the loss that is about which items share a session. The rest is about which follow which."""
    reg: Annotated[float, Meta(ge=0.1, le=1e6)] = 5.0
    """The ridge penalty."""
    session_weight: Decay = 8.0
    """Days of age over which a training session's weight falls by e."""
    train_weight: Decay = 1.0
    """Clicks ahead over which a later click's weight as a target falls by e."""
    predict_weight: Decay = 1.0
    """Clicks back in the current session over which a click's weight falls by e."""
    max_items: Annotated[int, Meta(ge=1, le=200_000)] = 100_000
    """How many items are modelled: the most clicked, with recent clicks counting for more."""
    row_size: Annotated[int, Meta(ge=1, le=500)] = 200
    """How many weights are kept for each item: those of greatest magnitude."""


class Slist(Recommender):
    """Scores items by a matrix B, which is fitted once and does not learn live.

        score(j) = sum over the session's clicks of exp(-clicks since / predict_weight) * B[item clicked, j]

    B minimises `reg * |B|^2` plus, for each past session, exp(-age in days / session_weight) times

        alpha * |x - u B|^2 + (1 - alpha) * sum over its clicks but the last of |y - e B|^2

    Here x is 1 at each of the session's items, and u is x scaled to sum to 1. For a click, e is 1 at its item, and
    y has exp(-clicks in between / train_weight) at the item of each later click.

    The pot and the cup each shared one session with tea, but only the cup came after it:

    >>> import nextclick
    >>> import polars as pl
    >>> clicks = pl.DataFrame({
    ...     "session": [1, 1, 2, 2, 3, 3],
    ...     "item": ["pot", "tea", "tea", "cup", "tea", "pot"],
    ...     "time": [f"2026-01-01T09:0{minute}" for minute in range(6)],
    ... })
    >>> result = nextclick.replay(clicks, "slist", cut="2026-01-01T09:04", fill="none")
    >>> result.predictions["items"][-1].to_list()
    ['cup', 'pot']

    Reference: Choi, Kim, Lee, Shim and Lee, "Session-aware Linear Item-Item Models for Session-based
    Recommendation", WWW 2021.
    """

    config_type = SlistConfig
    presets = {"diginetica": {"alpha": 0.8, "session_weight": 256, "predict_weight": 2}}
    search_space = {
        "alpha": Range(0.05, 0.95),
        "reg": Range(0.5, 100.0, log=True),
        "session_weight": Range(0.1, 256.0, log=True),
        "train_weight": Range(0.125, 8.0, log=True),
        "predict_weight": Range(0.125, 8.0, log=True),
    }

    def __init__(self, config: SlistConfig) -> None:
        self._config = config
        self._by_steps_back = _decay(config.predict_weight)

    def fit(self, history: Update, context: Context) -> None:
        config = self._config
        data = training_set(history.sessions, config.session_weight, config.max_items)
        equations = normal_equations(data, config.alpha, config.reg, _decay(config.train_weight))
        matrix = solve(equations, config.row_size, context.threads, partial(context.progress, "solving"))
        self.restore(history, {"items": data.items, **matrix._asdict()}, context)

    def weights(self) -> Weights:
        return {"items": self._items, **self._matrix._asdict()}

    def restore(self, history: Update, weights: Weights, context: Context) -> None:
        self._items = weights["items"]
        self._matrix = SparseRows(weights["starts"], weights["columns"], weights["values"])
        self._scores = SparseSum.of(len(self._items))
        self._keys = np.zeros(len(self._items), np.int64)

    def recommend(self, queries: Sessions, k: int) -> Ranking:
        ranking = empty_ranking(queries.size, k)
        _rank(*queries, self._items, self._matrix, self._by_steps_back, self._scores, self._keys, *ranking)
        return ranking


def _decay(clicks: float) -> np.ndarray:
    """A weight for each distance in a session, from 0. It falls by e every so many clicks."""
    return np.exp(-np.arange(RECENT_CLICKS) / clicks)


@hot_kernel
def _rank(
    clicks: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    items: np.ndarray,
    matrix: SparseRows,
    by_steps_back: np.ndarray,
    scores: SparseSum,
    keys: np.ndarray,
    best_items: np.ndarray,
    best_scores: np.ndarray,
) -> None:
    """Lists the items of highest positive score. B's rows and columns are places in the ascending `items`."""
    for query in range(len(starts)):
        for steps_back in range(min(ends[query] - starts[query], RECENT_CLICKS)):
            item = clicks[ends[query] - 1 - steps_back]["item"]
            row = np.searchsorted(items, item)
            if row < len(items) and items[row] == item:
                add_row(scores, matrix, int(row), by_steps_back[steps_back])
        count = 0
        for column in scores.touched[: scores.n_touched[0]]:
            keys[count] = item_key(scores.totals[column], items[column])
            count += scores.totals[column] > 0
        write_best(keys[:count], best_items[query], best_scores[query])
        clear(scores)
