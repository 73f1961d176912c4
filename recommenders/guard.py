"""Stands between the engine and a user's model, so that it cannot see the future, and its faults are named.

The engine's arrays hold a whole batch of clicks, later ones included. A plug-in gets copies of only what it may know.
"""

import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nextclick.errors import ModelError
from nextclick.recommenders.interface import (
    NO_ITEM,
    RECENT_CLICKS,
    Context,
    Ranking,
    Recommender,
    Sessions,
    Update,
    Weights,
)

_SHARED_CALL = -1


class Guarded(Recommender):
    def __init__(self, name: str, build: Callable[[], Recommender]) -> None:
        self._name = name
        self._all_ids: Sequence[str] = ()
        self._visible_ids: list[str] = []
        self._model: Recommender = self._call("its constructor", build)
        self.merges_ticks = self._model.merges_ticks  # type: ignore[misc]

    @property
    def learns(self) -> bool:
        return self._model.learns

    def fit(self, history: Update, context: Context) -> None:
        self._call("fit", self._model.fit, _read_only(history), self._lend(context, history))

    def restore(self, history: Update, weights: Weights, context: Context) -> None:
        own_weights = {name: array.copy() for name, array in weights.items()}  # it may go on training them
        self._call("restore", self._model.restore, _read_only(history), own_weights, self._lend(context, history))

    def learn(self, update: Update) -> None:
        self.reveal(update.n_items)
        copied = update._replace(sessions=update.sessions.packed(), forgotten=update.forgotten.packed())
        self._call("learn", self._model.learn, _read_only(copied))

    def close(self, session_ids: np.ndarray) -> None:
        self._call("close", self._model.close, session_ids)

    def weights(self) -> Weights:
        return {name: np.array(array) for name, array in self._call("weights", self._model.weights).items()}

    def recommend(self, queries: Sessions, k: int) -> Ranking:
        """For made-up prefixes. Their new items are visible during this call only."""
        n_visible = len(self._visible_ids)
        self.reveal(len(self._all_ids))
        try:
            return self._ask(queries, k)
        finally:
            del self._visible_ids[n_visible:]

    def recommend_turn(self, queries: Sessions, k: int) -> Ranking:
        """For real clicks: one of their `separate_calls`, or a part of one. `reveal` its items first."""
        return self._ask(_alone(queries), k)

    def reveal(self, n_items: int) -> None:
        self._visible_ids += self._all_ids[len(self._visible_ids) : n_items]

    def _lend(self, context: Context, history: Update) -> Context:
        self._all_ids = context.item_ids
        self.reveal(history.n_items)
        return replace(context, item_ids=self._visible_ids)

    def _ask(self, queries: Sessions, k: int) -> Ranking:
        items, scores = self._call("recommend", lambda: _as_arrays(self._model.recommend(_read_only(queries), k)))
        if fault := _fault_in(items, scores, (queries.size, k), len(self._visible_ids)):
            raise ModelError(f"the model {self._name} returned {fault}")
        return Ranking(np.ascontiguousarray(items, np.int32), scores)

    def _call(self, stage: str, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"
            raise ModelError(f"the model {self._name} failed in {stage}: {cause}") from error


def separate_calls(queries: Sessions, ticks: np.ndarray, n_items: np.ndarray) -> list[np.ndarray]:
    """The rows of each call, in order. A call's queries share a tick and a catalogue, and each has another session.

    A long session has a call to itself, so that it need not be copied at every click.
    """
    calls: dict[tuple[int, ...], list[int]] = defaultdict(list)
    turns: Counter[tuple[int, ...]] = Counter()
    columns = (ticks, n_items, queries.ids, queries.lengths)
    for row, (tick, catalogue, session, length) in enumerate(zip(*(c.tolist() for c in columns), strict=True)):
        turns[tick, catalogue, session] += 1
        company = row if length > RECENT_CLICKS else _SHARED_CALL
        calls[tick, catalogue, turns[tick, catalogue, session], company].append(row)
    return [np.array(rows) for _, rows in sorted(calls.items())]


def _alone(queries: Sessions) -> Sessions:
    """The same prefixes, in an array that holds no other click."""
    if queries.lengths[0] <= RECENT_CLICKS:
        return queries.packed()
    return Sessions(queries.clicks[queries.starts[0] : queries.ends[0]], np.zeros(1, np.int64), queries.lengths)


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
