"""The base of the models that go on training during a live run."""

from abc import abstractmethod
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from nextclick.recommenders.interface import RECENT_CLICKS, Context, Ranking, Sessions, Update, Weights
from nextclick.recommenders.neural.base import NeuralRecommender
from nextclick.recommenders.neural.config import OnlineConfig
from nextclick.recommenders.neural.hardware import one_torch_thread, side_by_side
from nextclick.recommenders.neural.networks import Tensors, input_table
from nextclick.recommenders.neural.online.item_rows import NO_ROW, ItemRows
from nextclick.recommenders.neural.online.learner import OnlineLearner
from nextclick.recommenders.neural.online.recent import CONTEXT
from nextclick.recommenders.neural.online.state import OnlineState
from nextclick.recommenders.neural.online.step import StepSetup
from nextclick.recommenders.neural.sequences import batches_of_clicks, known_clicks

ConfigT = TypeVar("ConfigT", bound=OnlineConfig)

CLICKS_PER_BATCH = 1024


class OnlineRecommender(NeuralRecommender[ConfigT]):
    """A subclass gives its network as `_forward`, which serves both for lists and for online training.

    Fitting is the same with and without `online`, so the two give the same lists until the first update.
    """

    def __init__(self, config: ConfigT) -> None:
        super().__init__(config)
        self.merges_ticks = not config.online  # type: ignore[misc]
        self._learner: OnlineLearner | None = None

    @property
    @abstractmethod
    def _window(self) -> int:
        """The most clicks that `_forward` can read."""

    @abstractmethod
    def _forward(self, tensors: Tensors, inputs: Tensor, lengths: np.ndarray) -> Tensor:
        """The network, as an `Encoder`."""

    @property
    def learns(self) -> bool:
        return self.config.online

    def restore(self, history: Update, weights: Weights, context: Context) -> None:
        if not self.config.online:
            self._use(weights, context)
            return
        if OnlineState.is_in(weights):
            state = OnlineState.from_weights(weights)
        else:
            state = OnlineState.start(weights, history, self.config.online_inertia)
        window = min(self._window, CONTEXT)
        barred = {"none": 0, "last": 1, "seen": window}[context.exclude]
        self._learner = OnlineLearner(state, StepSetup(self.config, self._forward, window, barred))
        self._learner.catch_up(history, partial(context.progress, "learning the clicks since it was trained"))
        self._learner.warm_up()
        self._use(state.for_lists, context)

    def learn(self, update: Update) -> None:
        if self._learner is None:
            return
        changed = self._learner.learn(update)
        if self._learner.forget(update):
            self._use(self._learner.state.for_lists, Context(self._threads))
        elif len(changed):
            self._weights = self._learner.state.for_lists
            self._index.refresh(self._weights["items"], self._weights["known"], changed)
            self._load(self._weights)

    def weights(self) -> Weights:
        return super().weights() if self._learner is None else self._learner.state.to_weights()

    def vectors(self, queries: Sessions) -> np.ndarray:
        """Once it has trained live, a session that has only items which it has yet to learn is not left without a list.

        It is read as one click on a blank vector, which is nearly what every new item starts with.
        """
        vectors = super().vectors(queries)
        if self._learner and self._learner.state.steps and (is_blank := ~vectors.any(axis=1)).any():
            blank = torch.zeros(1, input_table(self._tensors).shape[1])
            with one_torch_thread(), torch.inference_mode():
                vectors[is_blank] = self._forward(self._tensors, blank, np.ones(1, np.int64)).numpy()
        return vectors

    def best_items(self, vectors: np.ndarray, k: int) -> Ranking:
        rows, scores = super().best_items(vectors, k)
        return Ranking(self.rows.items_at(rows), scores)

    def _load(self, weights: Weights) -> None:
        self.rows = self._learner.state.rows if self._learner else ItemRows(np.arange(len(weights["known"])))
        """Each item's place in `item_table` and `known`."""
        self._tensors = {name: torch.from_numpy(array) for name, array in weights.items()}

    def _encode(self, queries: Sessions) -> np.ndarray:
        prefixes = queries.latest(RECENT_CLICKS).packed()
        rows = self.rows.of(prefixes.clicks["item"])
        prefixes.clicks["item"] = np.where(rows == NO_ROW, len(self.known), rows)
        prefixes = known_clicks(prefixes, self.known).latest(self._window)
        vectors = np.zeros((queries.size, self.config.units), np.float32)
        readable = np.flatnonzero(prefixes.lengths)
        if len(readable):
            batches = batches_of_clicks(prefixes.take(readable), CLICKS_PER_BATCH)
            vectors[readable] = np.concatenate(side_by_side(self._encode_batch, batches, self._threads))
        return vectors

    def _encode_batch(self, prefixes: Sessions) -> np.ndarray:
        items = torch.from_numpy(prefixes.packed().clicks["item"].astype(np.int64))
        inputs = input_table(self._tensors).index_select(0, items)
        return self._forward(self._tensors, inputs, prefixes.lengths).numpy()
