"""`pop`: the most clicked items."""

from collections.abc import Iterable

import numpy as np

from nextclick.recommenders.history_parts import FitsInParts
from nextclick.recommenders.interface import Context, Ranking, Recommender, Sessions, Update
from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.kernels.ranking import empty_ranking
from nextclick.recommenders.kernels.updates import first_new_place
from nextclick.recommenders.ragged import grown


class ClickCounts:
    """Clicks per item before the boundary, and the items with the most."""

    def __init__(self) -> None:
        self.clicks = np.zeros(0, np.int64)
        self._leaders = np.zeros(0, np.int32)  # the most clicked items, best first; `_count` keeps them in order

    def learn(self, update: Update) -> None:
        self.clicks = grown(self.clicks, update.n_items)
        if update.forgotten.size:
            self._leaders = self._leaders[:0]
        for sessions, first_new, sign in update.changes():
            _count(*sessions, first_new, sign, self.clicks, self._leaders)

    def most_clicked(self, count: int) -> np.ndarray:
        """Up to `count` items that have clicks, best first."""
        if len(self._leaders) < count:
            floor = np.partition(self.clicks, -count)[-count] if count < len(self.clicks) else 0
            contenders = np.flatnonzero(self.clicks >= max(floor, 1))
            self._leaders = contenders[np.argsort(-self.clicks[contenders], kind="stable")[:count]].astype(np.int32)
        return self._leaders[:count]


class Popularity(Recommender, FitsInParts):
    """Gives every session the same list.

        score(i) = clicks on i

    The cup has two clicks and the pot one:

    >>> import nextclick
    >>> import polars as pl
    >>> clicks = pl.DataFrame({
    ...     "session": [1, 1, 2, 2, 3, 3],
    ...     "item": ["pot", "cup", "cup", "tea", "tea", "pot"],
    ...     "time": [f"2026-01-01T09:0{minute}" for minute in range(6)],
    ... })
    >>> result = nextclick.replay(clicks, "pop", cut="2026-01-01T09:04", fill="none")
    >>> result.predictions["items"][-1].to_list()
    ['cup', 'pot']

    Reference: Hidasi, Karatzoglou, Baltrunas and Tikk, "Session-based Recommendations with Recurrent Neural
    Networks", ICLR 2016, where it is the baseline POP.
    """

    merges_ticks = True

    def __init__(self) -> None:
        self._counts = ClickCounts()
        self._ranking: Ranking | None = None  # the last one given, which holds until the next update

    def fit_parts(self, parts: Iterable[Update], context: Context) -> None:
        for part in parts:
            self.learn(part)

    def learn(self, update: Update) -> None:
        self._counts.learn(update)
        self._ranking = None

    def recommend(self, queries: Sessions, k: int) -> Ranking:
        n_queries = len(queries.starts)
        if self._ranking is None or self._ranking.items.shape != (n_queries, k):
            self._ranking = self._rank(n_queries, k)
        return self._ranking

    def _rank(self, n_queries: int, k: int) -> Ranking:
        best = self._counts.most_clicked(k)
        ranking = empty_ranking(n_queries, k)
        ranking.items[:, : len(best)] = best
        ranking.scores[:, : len(best)] = self._counts.clicks[best]
        return ranking


@hot_kernel
def _beats(counts: np.ndarray, item: int, other: int) -> bool:
    """Whether an item ranks above another, or is the same. The item seen first wins a tie."""
    return counts[item] > counts[other] or (counts[item] == counts[other] and item <= other)


@hot_kernel
def _promote(leaders: np.ndarray, counts: np.ndarray, item: int) -> None:
    """Moves an item that just gained a click up to its place among the leaders."""
    place = 0
    while place < len(leaders) - 1 and leaders[place] != item:
        place += 1
    while place > 0 and _beats(counts, item, leaders[place - 1]):
        leaders[place] = leaders[place - 1]
        place -= 1
    leaders[place] = item


@hot_kernel
def _count(
    clicks: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    first_new: int,
    change: int,
    counts: np.ndarray,
    leaders: np.ndarray,
) -> None:
    for session in range(len(starts)):
        new = first_new_place(clicks, starts[session], ends[session], first_new)
        for at in range(new, ends[session]):
            item = clicks[at]["item"]
            counts[item] += change
            if len(leaders) and _beats(counts, item, leaders[-1]):
                _promote(leaders, counts, item)
