import numpy as np

from nextclick import NO_ITEM, Config, Range, Ranking, Recommender


class NewestConfig(Config, frozen=True):
    skip: int = 0
    """How many of the very newest items to pass over."""


class Newest(Recommender):
    """The items that entered the catalogue last."""

    config_type = NewestConfig
    search_space = {"skip": Range(0, 50)}

    def __init__(self, config):
        self.config = config
        self.n_items = 0

    def learn(self, update):
        self.n_items = update.n_items

    def recommend(self, queries, k):
        newest = np.maximum(self.n_items - 1 - self.config.skip - np.arange(k), NO_ITEM)
        items = np.tile(newest, (queries.size, 1))
        return Ranking(items, scores=items + 1)
