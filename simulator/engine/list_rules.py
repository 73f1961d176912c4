"""From a model's ranking to the list that is served: exclusions out, popular items in."""

import numpy as np

from nextclick.recommenders.counting.popularity import ClickCounts
from nextclick.recommenders.interface import NO_ITEM, RECENT_CLICKS, Sessions, Update
from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.ragged import grown
from nextclick.simulator.protocol.rules import Rules

_EXCLUDED_CLICKS = {"none": 0, "last": 1, "seen": RECENT_CLICKS}
_NO_FILL = np.zeros(0, np.int32)


class ListRules:
    """Applies `--exclude` and `--fill`. It counts clicks for the fill, so it learns whenever the models do."""

    def __init__(self, rules: Rules, history: Update) -> None:
        self._k = rules.k
        self._excluded_clicks = _EXCLUDED_CLICKS[rules.exclude]
        self._counts = ClickCounts() if rules.fill == "popular" else None
        self._barred = np.zeros(0, np.bool_)  # scratch, by item
        self.learn(history)

    def learn(self, update: Update) -> None:
        if self._counts:
            self._counts.learn(update)

    def depth(self, queries: Sessions) -> int:
        """How many items a model must rank, for k to be left after the exclusions."""
        if self._excluded_clicks <= 1:
            return self._k + self._excluded_clicks
        return self._k + min(self._excluded_clicks, int(queries.lengths.max()))

    def compose(self, ranked: np.ndarray, queries: Sessions, n_items: int, lists: np.ndarray) -> None:
        """Writes int32[queries, k]. No item in a query or a ranking reaches `n_items`."""
        fill = self._counts.most_clicked(ranked.shape[1]) if self._counts else _NO_FILL
        self._barred = grown(self._barred, n_items)
        _compose(ranked, fill, *queries, self._excluded_clicks, self._barred, lists)


@hot_kernel
def _extend(served: np.ndarray, length: int, offered: np.ndarray, barred: np.ndarray) -> int:
    """Appends the offered items that are not barred, bars them, and returns the list's new length."""
    for item in offered:
        if length == len(served) or item == NO_ITEM:
            break
        if not barred[item]:
            served[length] = item
            barred[item] = True
            length += 1
    return length


@hot_kernel
def _compose(
    ranked: np.ndarray,
    fill: np.ndarray,
    clicks: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    excluded_clicks: int,
    barred: np.ndarray,
    lists: np.ndarray,
) -> None:
    """`barred` marks the items that the list in hand may not take. It is all False between lists."""
    for query in range(len(starts)):
        served = lists[query]
        excluded = clicks[max(starts[query], ends[query] - excluded_clicks) : ends[query]]
        for click in excluded:
            barred[click["item"]] = True
        length = _extend(served, 0, ranked[query], barred)
        length = _extend(served, length, fill, barred)
        served[length:] = NO_ITEM
        for click in excluded:
            barred[click["item"]] = False
        for item in served[:length]:
            barred[item] = False
