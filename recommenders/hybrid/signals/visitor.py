"""What the visitor's trail says: what they clicked in earlier sessions, and what they carted or bought."""

import numpy as np

from nextclick.recommenders.interface import NO_ITEM, Ranking
from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.kernels.ranking import empty_ranking

SIGNALS = (
    "its clicks in earlier sessions",
    "how lately in those it was clicked",
    "minutes since then",
    "it was carted",
    "it was bought",
    "the visitor's clicks in earlier sessions",
    "minutes since the last of those",
    "the session's carts",
    "the session's purchases",
)

EARLIER_ITEMS = 32

_TRUE = 7
_MINUTE = 60_000
_N_ITEM_SIGNALS = 5


def earlier_items(trails: np.ndarray) -> Ranking:
    """The items of each visitor's latest clicks in earlier sessions, newest first, with weights that fall off."""
    earlier = empty_ranking(len(trails), EARLIER_ITEMS)
    _write_earlier(trails, *earlier)
    return earlier


@hot_kernel
def _write_earlier(trails: np.ndarray, items: np.ndarray, weights: np.ndarray) -> None:
    for query in range(len(trails)):
        n = 0
        for click in trails[query]:
            if click["is_earlier"] and n < items.shape[1]:
                items[query, n] = click["item"]
                weights[query, n] = 1 / (4 + n)
                n += 1


@hot_kernel
def describe_visitor(trails: np.ndarray, candidates: np.ndarray, by_item: np.ndarray, signals: np.ndarray) -> None:
    """Writes into zeroed `signals[SIGNALS, query, candidate]`. `by_item` is all zeros before and after."""
    for query in range(len(trails)):
        trail = trails[query]
        if not len(trail) or trail[0]["item"] == NO_ITEM:
            continue
        for column in range(candidates.shape[1]):
            by_item[candidates[query, column]] = column + 1
        n_earlier = 0.0
        minutes_away = 0.0
        n_carts = 0.0
        n_purchases = 0.0
        for click in trail:
            if click["item"] == NO_ITEM:
                break
            minutes = 1 + (trail[0]["time"] - click["time"]) / _MINUTE
            if click["is_earlier"]:
                n_earlier += 1
                minutes_away = minutes_away or minutes
            else:
                n_carts += click["is_carted"]
                n_purchases += click["is_bought"]
            if by_item[click["item"]]:
                of_item = signals[:, query, int(by_item[click["item"]]) - 1]
                if click["is_earlier"]:
                    of_item[0] += _TRUE
                    of_item[1] = of_item[1] or len(trail) / n_earlier
                    of_item[2] = of_item[2] or minutes
                of_item[3] += _TRUE * click["is_carted"]
                of_item[4] += _TRUE * click["is_bought"]
        for offset, value in enumerate((n_earlier, minutes_away, n_carts, n_purchases)):
            for column in range(candidates.shape[1]):
                signals[_N_ITEM_SIGNALS + offset, query, column] = value
        for column in range(candidates.shape[1]):
            by_item[candidates[query, column]] = 0
