"""`sr`: what was clicked soon after the session's last item."""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta

from nextclick.recommenders.counting.pair_runs import nearby_clicks
from nextclick.recommenders.counting.pairs import PairTable
from nextclick.recommenders.interface import Config, Range, Ranking, Recommender, Sessions, Update


class SequentialRulesConfig(Config, frozen=True):
    steps: Annotated[int, Meta(ge=1, le=20)] = 8
    """A click d <= `steps` places after another adds 1/d to the rule between their items."""


class SequentialRules(Recommender):
    """Scores each item b by how often, and how soon, it followed the last item, a.

        score(b) = sum of 1 / d over each time that b was clicked d <= steps clicks after a

    After tea the cup scores 1 and the pot 1/2. The jug came before tea, so it is not listed:

    >>> import nextclick
    >>> import polars as pl
    >>> clicks = pl.DataFrame({
    ...     "session": [1, 1, 1, 1, 2, 2],
    ...     "item": ["jug", "tea", "cup", "pot", "tea", "pot"],
    ...     "time": [f"2026-01-01T09:0{minute}" for minute in range(6)],
    ... })
    >>> result = nextclick.replay(clicks, "sr", cut="2026-01-01T09:04", fill="none")
    >>> result.predictions["items"][-1].to_list()
    ['cup', 'pot']

    Reference: Ludewig and Jannach, "Evaluation of Session-based Recommendation Algorithms", 2018.
    """

    config_type = SequentialRulesConfig
    search_space = {"steps": Range(1, 20)}
    merges_ticks = True

    def __init__(self, config: SequentialRulesConfig) -> None:
        self._steps = config.steps
        self.unit = math.lcm(*range(1, config.steps + 1))
        """A weight of 1 in the table, chosen so that every 1/d is whole."""
        self.rules = PairTable(np.append(0, self.unit // np.arange(1, config.steps + 1)))

    def learn(self, update: Update) -> None:
        for sessions, first_new, sign in update.changes():
            self.rules.add(nearby_clicks(sessions, first_new, 0, self._steps, sign), update.n_items, update.n_items)

    def recommend(self, queries: Sessions, k: int) -> Ranking:
        items, scores = self.rules.best(queries.last_clicks["item"], k)
        return Ranking(items, scores / np.float32(self.unit))
