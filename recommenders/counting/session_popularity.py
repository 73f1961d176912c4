"""`spop`: the items most clicked in this session; ties and the rest by overall popularity."""

import numpy as np

from nextclick.recommenders.counting.popularity import ClickCounts
from nextclick.recommenders.interface import RECENT_CLICKS, Ranking, Recommender, Sessions, Update
from nextclick.recommenders.kernels.compiler import kernel
from nextclick.recommenders.kernels.ranking import empty_ranking


class SessionPopularity(Recommender):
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
    """An item scores its clicks in the session, plus its overall clicks scaled to below one."""
    scale = 1 / (counts[most_clicked[0]] + 1) if len(most_clicked) else 0.0
    candidates = np.empty(RECENT_CLICKS + len(most_clicked), np.int32)
    totals = np.empty(len(candidates))
    for query in range(len(starts)):
        n, length = 0, ends[query] - starts[query]
        for at in range(length + len(most_clicked)):
            item = clicks[starts[query] + at]["item"] if at < length else most_clicked[at - length]
            place = 0
            while place < n and candidates[place] != item:
                place += 1
            if place == n:
                candidates[n], totals[n] = item, 0
                n += 1
            totals[place] += at < length
        for i in range(n):
            totals[i] += counts[candidates[i]] * scale if candidates[i] < len(counts) else 0
        for i in range(n):
            place = 0
            for j in range(n):
                place += (totals[j] > totals[i]) | ((totals[j] == totals[i]) & (candidates[j] < candidates[i]))
            if place < items.shape[1]:
                items[query, place], scores[query, place] = candidates[i], totals[i]
