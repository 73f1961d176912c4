"""What the neural models share: each maps a session to a vector, and ranks the items by inner product with it."""

from abc import abstractmethod
from typing import Generic, TypeVar

import numpy as np
import torch

from nextclick.errors import InputError
from nextclick.recommenders.interface import Context, Ranking, Recommender, Sessions, Update, Weights
from nextclick.recommenders.kernels.ranking import empty_ranking
from nextclick.recommenders.neural.catalogue.index import ItemIndex
from nextclick.recommenders.neural.config import NeuralConfig
from nextclick.recommenders.neural.hardware import keep_freed_memory, on_device, one_torch_thread
from nextclick.recommenders.neural.training.epochs import Trainer, train

ConfigT = TypeVar("ConfigT", bound=NeuralConfig)


class NeuralRecommender(Recommender, Generic[ConfigT]):
    """Training runs on the context's device. Lists are made on the CPU, from the weights as a bundle holds them.

    Among the weights, `items` has a row per item (its vector, then its bias) and `known` flags those trained on.
    """

    merges_ticks = True

    def __init__(self, config: ConfigT) -> None:
        self.config = config
        keep_freed_memory()

    @abstractmethod
    def _trainer(self, history: Update, device: torch.device) -> Trainer:
        """A network with fresh weights."""

    @abstractmethod
    def _load(self, weights: Weights) -> None:
        """Get ready to encode sessions with these weights."""

    @abstractmethod
    def _encode(self, queries: Sessions) -> np.ndarray:
        """float32[n, units]: a vector per prefix, all zeros for one with no known item."""

    def fit(self, history: Update, context: Context) -> None:
        sessions = history.sessions
        if not (sessions.lengths > 1).any():
            raise InputError("there is nothing to train on: no session in the history has two clicks")

        def try_weights(weights: Weights) -> Recommender:
            self._use(weights, context)
            return self

        def train_on(device: torch.device) -> Weights:
            return train(self._trainer(history, device), sessions, self.config, try_weights, context.progress)

        with one_torch_thread():
            weights = on_device(context.device, train_on)
        self.restore(history, weights, context)

    def restore(self, history: Update, weights: Weights, context: Context) -> None:
        self._use(weights, context)

    def _use(self, weights: Weights, context: Context) -> None:
        """Makes lists from these very arrays."""
        self._weights = weights
        self._threads = context.threads
        self._index = ItemIndex(weights["items"], weights["known"])
        self._load(weights)

    def weights(self) -> Weights:
        return self._weights

    @property
    def item_table(self) -> np.ndarray:
        """A row per item, and perhaps some spare ones: its vector, then its bias. Valid until the next `learn`."""
        return self._weights["items"]

    @property
    def known(self) -> np.ndarray:
        """Flags the rows of `item_table` that can be listed."""
        return self._weights["known"]

    def vectors(self, queries: Sessions) -> np.ndarray:
        """float32[n, units]. An item's score is its vector times this one, plus its bias."""
        return np.ascontiguousarray(self._encode(queries))

    def best_items(self, vectors: np.ndarray, k: int) -> Ranking:
        return self._index.top(vectors, k, self._threads)

    def recommend(self, queries: Sessions, k: int) -> Ranking:
        return self.best_items(self.vectors(queries), k) if queries.size else empty_ranking(0, k)
