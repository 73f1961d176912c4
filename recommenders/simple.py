"""The easy way to write a model: one click and one session at a time, with the user's own item ids."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from heapq import nsmallest

import numpy as np

from nextclick.recommenders.interface import RECENT_CLICKS, Context, Ranking, Recommender, Sessions, Update
from nextclick.recommenders.kernels.ranking import empty_ranking


class SimpleRecommender(Recommender):
    """Subclass this and write `score`, and `add` if the model learns from clicks."""

    merges_ticks = True  # `add` gets the same clicks in the same order either way

    @property
    def learns(self) -> bool:
        return type(self).add is not SimpleRecommender.add

    def add(self, session: list[str], item: str) -> None:
        """`item` was clicked after `session` (its latest 200 clicks; empty at its first). Calls are in time order."""

    @abstractmethod
    def score(self, session: list[str]) -> Mapping[str, float]:
        """Scores for the items that might be clicked next; higher is better."""

    def fit(self, history: Update, context: Context) -> None:
        self.__ids: Sequence[str] = context.item_ids
        self.__numbers: dict[str, int] = {}
        self.learn(history)

    def learn(self, update: Update) -> None:
        if update.forgotten.size:
            raise NotImplementedError("a SimpleRecommender cannot forget sessions: leave out --keep")
        self.__numbers |= {self.__ids[number]: number for number in range(len(self.__numbers), update.n_items)}
        clicks, starts, ends = update.sessions.packed()
        ids = [self.__ids[item] for item in clicks["item"].tolist()]
        session_starts = np.repeat(starts, ends - starts).tolist()
        new = np.flatnonzero(clicks["seq"] >= update.first_new)
        for at in new[np.argsort(clicks["seq"][new])].tolist():
            self.add(ids[max(session_starts[at], at - RECENT_CLICKS) : at], ids[at])

    def recommend(self, queries: Sessions, k: int) -> Ranking:
        ranking = empty_ranking(queries.size, k)
        clicks, starts, ends = queries.latest(RECENT_CLICKS)
        for row, (start, end) in enumerate(zip(starts, ends, strict=True)):
            items = clicks["item"][start:end].tolist()
            session = [self.__ids[item] for item in items]
            own = dict(zip(session, items, strict=True))
            best = nsmallest(k, (self.__sort_key(item, score, own) for item, score in self.score(session).items()))
            ranking.items[row, : len(best)] = [number for _, number in best]
            ranking.scores[row, : len(best)] = [-negated for negated, _ in best]
        return ranking

    def __sort_key(self, item: str, score: float, own: dict[str, int]) -> tuple[float, int]:
        """A model can know an item from the clicks that it has learned, or from the session's own."""
        if (number := self.__numbers.get(item, own.get(item))) is None:
            raise LookupError(f"it scored the unknown item {item!r}; ids are text, and must have been clicked before")
        if math.isnan(score):
            raise ValueError(f"it scored the item {item!r} as NaN")
        return -score, number
