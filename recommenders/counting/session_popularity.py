"""`spop`: the items most clicked in this session; ties and the rest by overall popularity."""

import numpy as np

from nextclick.recommenders.counting.popularity import ClickCounts
from nextclick.recommenders.interface import RECENT_CLICKS, Ranking, Recommender, Sessions, Update
from nextclick.recommenders.kernels.compiler import kernel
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
    """Ranks the session's items together with the most clicked ones."""
    scale = 1 / (counts[most_clicked[0]] + 1) if len(most_clicked) else 0.0
    candidates = np.empty(RECENT_CLICKS + len(most_clicked), np.int32)
    totals = np.empty(len(candidates))
    for query in range(len(starts)):
        n = 0
        length = ends[query] - starts[query]
        # Collect the distinct candidates, each with its clicks in the session.
        for at in range(length + len(most_clicked)):
            item = clicks[starts[query] + at]["item"] if at < length else most_clicked[at - length]
            place = 0
            while place < n and candidates[place] != item:
                place += 1
            if place == n:
                candidates[n] = item
                totals[n] = 0
                n += 1
            totals[place] += at < length
        # Overall clicks add less than one, so they only break ties.
        for i in range(n):
            totals[i] += counts[candidates[i]] * scale if candidates[i] < len(counts) else 0
        # A candidate's place in the list is the number of candidates that beat it.
        for i in range(n):
            place = 0
            for j in range(n):
                place += (totals[j] > totals[i]) | ((totals[j] == totals[i]) & (candidates[j] < candidates[i]))
            if place < items.shape[1]:
                items[query, place], scores[query, place] = candidates[i], totals[i]
