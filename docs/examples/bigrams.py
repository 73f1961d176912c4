import numpy as np
import torch

from nextclick import NO_ITEM, Config, Ranking, Recommender


class BigramsConfig(Config, frozen=True):
    units: int = 32
    rate: float = 0.1


class Bigrams(Recommender):
    """Scores an item by its inner product with the last one clicked, and takes a gradient step at every tick."""

    config_type = BigramsConfig

    def __init__(self, config):
        self.config = config
        self.table = torch.zeros(0, 2, config.units)  # for each item, its vectors as the last and as the next click
        torch.set_num_threads(1)  # on a busy machine, more would make each small step wait for a core

    def learn(self, update):
        rng = np.random.default_rng(update.first_new)  # seeded from the log, so every worker draws the same
        new_rows = rng.normal(0, 0.1, (update.n_items - len(self.table), *self.table.shape[1:]))
        self.table = torch.cat([self.table, torch.from_numpy(new_rows).float()])

        clicks, starts, _ = update.sessions.packed()
        is_target = clicks["seq"] >= update.first_new
        is_target[starts] = False
        targets = np.flatnonzero(is_target)
        items = torch.tensor(clicks["item"].tolist())
        for first in range(0, len(targets), 256):
            batch = targets[first : first + 256]
            self.train_on(items[batch - 1], items[batch])

    def train_on(self, last, following):
        table = self.table.detach().requires_grad_()
        scores = table[:, 0].index_select(0, last) @ table[:, 1].T
        torch.nn.functional.cross_entropy(scores, following, reduction="sum").backward()
        self.table -= self.config.rate * table.grad.clamp(-1, 1)

    def recommend(self, queries, k):
        items = np.full((queries.size, k), NO_ITEM)
        scores = np.zeros((queries.size, k))
        for row, last in enumerate(queries.last_clicks["item"].tolist()):
            if last < len(self.table):
                best = (self.table[:, 1] @ self.table[last, 0]).topk(min(k, len(self.table)))
                items[row, : len(best.indices)] = best.indices.numpy()
                scores[row, : len(best.indices)] = best.values.numpy()
        return Ranking(items, scores)

    def weights(self):
        return {"table": self.table.numpy()}

    def restore(self, history, weights, context):
        self.table = torch.from_numpy(weights["table"])
