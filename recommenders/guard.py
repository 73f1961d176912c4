"""Stands between the engine and a user's model, so that its faults are named rather than graded."""

import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nextclick.errors import ModelError
from nextclick.recommenders.interface import NO_ITEM, Context, Ranking, Recommender, Sessions, Update, Weights


class Guarded(Recommender):
    def __init__(self, name: str, build: Callable[[], Recommender]) -> None:
        self._name = name
        self._item_ids: Sequence[str] = ()
        self._model: Recommender = self._call("its constructor", build)

    def fit(self, history: Update, context: Context) -> None:
        self._item_ids = context.item_ids
        self._call("fit", self._model.fit, _read_only(history), context)

    def restore(self, history: Update, weights: Weights, context: Context) -> None:
        self._item_ids = context.item_ids
        self._call("restore", self._model.restore, _read_only(history), weights, context)

    def learn(self, update: Update) -> None:
        self._call("learn", self._model.learn, _read_only(update))

    def close(self, session_ids: np.ndarray) -> None:
        self._call("close", self._model.close, session_ids)

    def weights(self) -> Weights:
        return self._call("weights", self._model.weights)

    def recommend(self, queries: Sessions, k: int) -> Ranking:
        items, scores = self._call("recommend", lambda: _as_arrays(self._model.recommend(_read_only(queries), k)))
        if fault := _fault_in(items, scores, (queries.size, k), len(self._item_ids)):
            raise ModelError(f"the model {self._name} returned {fault}")
        return Ranking(np.ascontiguousarray(items, np.int32), scores)

    def _call(self, stage: str, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"
            raise ModelError(f"the model {self._name} failed in {stage}: {cause}") from error


def _read_only(value: Any) -> Any:
    """The same named tuple with its arrays locked: every model in a run is handed the same ones."""
    if isinstance(value, Update | Sessions):
        return type(value)(*map(_read_only, value))
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value


def _as_arrays(answer: Ranking) -> tuple[np.ndarray, np.ndarray]:
    items, scores = answer
    return np.asarray(items), np.asarray(scores, np.float32)


def _fault_in(items: np.ndarray, scores: np.ndarray, shape: tuple[int, int], n_items: int) -> str | None:
    if items.shape != shape or scores.shape != shape:
        return f"items of shape {items.shape} and scores of shape {scores.shape}, not {shape}"
    if items.dtype.kind not in "iu":
        return f"items of type {items.dtype}, not item numbers"
    if len(unknown := items[(items < NO_ITEM) | (items >= n_items)]):
        return f"the unknown item number {unknown[0]}"
    if np.isnan(scores).any():
        return "a NaN score"
    ordered = np.sort(items)
    if ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] != NO_ITEM)).any():
        return "a list that holds an item twice"
    if ((items[:, :-1] == NO_ITEM) & (items[:, 1:] != NO_ITEM)).any():
        return "a list with a gap in it"
    return None
