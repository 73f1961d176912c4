"""`spop`: the items most clicked in this session; ties and the rest by overall popularity."""

import numpy as np

from nextclick.recommenders.counting.popularity import ClickCounts
from nextclick.recommenders.interface import RECENT_CLICKS, Ranking, Recommender, Sessions, Update
from nextclick.recommenders.kernels.compiler import hot_kernel, kernel
from nextclick.recommenders.kernels.ranking import empty_ranking


class SessionPopularity(Recommender):
    """Lists the session's own items first, and then the most clicked ones.

        score(i) = clicks on i in this session + all clicks on i / (all clicks on the most clicked item + 1)

    This session has clicked the pot, so it comes before the more popular cup:

    >>> import nextclick
    >>> import polars as pl
    >>> clicks = pl.DataFrame({
    ...     "session": [1, 1, 2, 2, 3, 3, 3],
    ...     "item": ["cup", "pot", "cup", "tea", "pot", "tea", "cup"],
    ...     "time": [f"2026-01-01T09:0{minute}" for minute in range(7)],
    ... })
    >>> result = nextclick.replay(clicks, "spop", cut="2026-01-01T09:04", fill="none")
    >>> result.predictions["items"][-1].to_list()
    ['pot', 'cup']

    Reference: Hidasi, Karatzoglou, Baltrunas and Tikk, "Session-based Recommendations with Recurrent Neural
    Networks", ICLR 2016, where it is the baseline S-POP.
    """

    merges_ticks = True

    def __init__(self) -> None:
        self._counts = ClickCounts()

    def learn(self, update: Update) -> None:
        self._counts.learn(update)

    def recommend(self, queries: Sessions, k: int) -> Ranking:
        ranking = empty_ranking(queries.size, k)
        _rank(*queries.latest(RECENT_CLICKS), self._counts.clicks, self._counts.most_clicked(k), *ranking)
        return ranking


@kernel
def _rank(
    clicks: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    counts: np.ndarray,
    most_clicked: np.ndarray,
    items: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Ranks the session's items, and then appends the most clicked of the others, which all score less."""
    scale = 1 / (counts[most_clicked[0]] + 1) if len(most_clicked) else 0.0
    own = np.empty(RECENT_CLICKS, np.int32)
    totals = np.empty(RECENT_CLICKS)
    for query in range(len(starts)):
        # Collect the session's distinct items, each with its clicks in the session.
        n = 0
        for click in clicks[starts[query] : ends[query]]:
            place = _place_of(own[:n], click["item"])
            if place == n:
                own[n] = click["item"]
                totals[n] = 0
                n += 1
            totals[place] += 1
        # Overall clicks add less than one, so they only break ties.
        for i in range(n):
            totals[i] += counts[own[i]] * scale if own[i] < len(counts) else 0
        # An item's place in the list is the number of items that beat it.
        for i in range(n):
            place = 0
            for j in range(n):
                place += (totals[j] > totals[i]) | ((totals[j] == totals[i]) & (own[j] < own[i]))
            if place < items.shape[1]:
                items[query, place] = own[i]
                scores[query, place] = totals[i]
        length = n
        for item in most_clicked:
            if length < items.shape[1] and _place_of(own[:n], item) == n:
                items[query, length] = item
                scores[query, length] = counts[item] * scale
                length += 1


@hot_kernel
def _place_of(items: np.ndarray, item: int) -> int:
    """Or the number of items, if it is not among them."""
    place = 0
    while place < len(items) and items[place] != item:
        place += 1
    return place
