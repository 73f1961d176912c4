"""`sr`: what was clicked soon after the session's last item."""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta

from nextclick.recommenders.counting.pairs import PairTable, in_chunks
from nextclick.recommenders.interface import Config, Range, Ranking, Recommender, Sessions, Update
from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.kernels.updates import first_new_place


class SequentialRulesConfig(Config, frozen=True):
    steps: Annotated[int, Meta(ge=1, le=20)] = 8
    """A click d <= `steps` places after another adds 1/d to the rule between their items."""


class SequentialRules(Recommender):
    config_type = SequentialRulesConfig
    search_space = {"steps": Range(1, 20)}

    def __init__(self, config: SequentialRulesConfig) -> None:
        self.rules = PairTable()
        self.unit = math.lcm(*range(1, config.steps + 1))
        """A weight of 1 in the table, chosen so that every 1/d is whole."""
        self._weights = self.unit // np.arange(1, config.steps + 1)

    def learn(self, update: Update) -> None:
        self._add(update.sessions, update.first_new, self._weights, update.n_items)
        self._add(update.forgotten, 0, -self._weights, update.n_items)

    def recommend(self, queries: Sessions, k: int) -> Ranking:
        items, scores = self.rules.best(queries.last_clicks["item"], k)
        return Ranking(items, scores / np.float32(self.unit))

    def _add(self, sessions: Sessions, first_new: int, weights: np.ndarray, n_items: int) -> None:
        for chunk, pairs in in_chunks(sessions, sessions.lengths * len(weights)):
            self.rules.add(pairs[: _write_rules(*chunk, first_new, weights, pairs)], n_items)


@hot_kernel
def _write_rules(
    clicks: np.ndarray, starts: np.ndarray, ends: np.ndarray, first_new: int, weights: np.ndarray, pairs: np.ndarray
) -> int:
    n = 0
    for session in range(len(starts)):
        new = first_new_place(clicks, starts[session], ends[session], first_new)
        for at in range(new, ends[session]):
            for back in range(min(len(weights), at - starts[session])):
                pairs[n]["source"], pairs[n]["target"] = clicks[at - back - 1]["item"], clicks[at]["item"]
                pairs[n]["weight"] = weights[back]
                n += 1
    return n
