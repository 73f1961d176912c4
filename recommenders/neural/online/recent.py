"""The latest clicks of all sessions, which give online training its examples and most of its negatives.

They are kept as int32[clicks, CONTEXT + 1], oldest first. A row ends with the item that was clicked. Before that come
the items that its session had clicked before, padded on the left with NO_ITEM. Once they are in an `OnlineState`, each
item goes by its row in the network's tables, and one that has been forgotten is NO_ITEM.
"""

from typing import NamedTuple

import numpy as np

from nextclick.recommenders.interface import NO_ITEM, Sessions
from nextclick.recommenders.kernels.compiler import kernel

KEPT = 12_000
CONTEXT = 6

RECENT_NEGATIVES = 256
"""Drawn from the recent clicks, in proportion to the square root of an item's count there."""

OTHER_NEGATIVES = 128
"""Drawn evenly from the whole catalogue, so that items which nobody clicks any longer lose their place."""


class ClickPlaces(NamedTuple):
    """Some clicks of some sessions, in the order of the log."""

    clicks: np.ndarray
    places: np.ndarray  # of each click in `clicks`
    starts: np.ndarray  # of each one's session

    @classmethod
    def since(cls, sessions: Sessions, field: str, first: int) -> "ClickPlaces":
        """The clicks whose `seq` or `time` is `first` or more."""
        places, starts = _tails(sessions.clicks[field], sessions.starts, sessions.ends, first)
        order = sessions.clicks["seq"][places].argsort(kind="stable")
        return cls(sessions.clicks, places[order], starts[order])

    @property
    def times(self) -> np.ndarray:
        return self.clicks["time"][self.places]

    @property
    def items(self) -> np.ndarray:
        return self.clicks["item"][self.places]

    def take(self, part: slice) -> "ClickPlaces":
        return ClickPlaces(self.clicks, self.places[part], self.starts[part])

    def latest_rows(self) -> np.ndarray:
        return _with_context(self.clicks, self.places[-KEPT:], self.starts[-KEPT:])


def latest_rows(sessions: Sessions) -> np.ndarray:
    first = sessions.last_clicks["seq"].max(initial=0) - KEPT
    return ClickPlaces.since(sessions, "seq", first).latest_rows()


class Candidates(NamedTuple):
    """The items that a step's softmax is taken over."""

    items: np.ndarray  # distinct, in order
    log_chances: np.ndarray  # of each being among them

    @classmethod
    def draw(cls, recent: np.ndarray, targets: np.ndarray, known: np.ndarray, rng: np.random.Generator) -> "Candidates":
        """The targets and some negatives. `known` flags the items that may be listed."""
        return cls(*_draw(recent, targets, known, rng.random(RECENT_NEGATIVES), rng.random(OTHER_NEGATIVES)))


@kernel
def _tails(values: np.ndarray, starts: np.ndarray, ends: np.ndarray, first: int) -> tuple[np.ndarray, np.ndarray]:
    places = []
    owners = []
    for session, start in enumerate(starts):
        end = ends[session]
        tail = end
        while tail > start and values[tail - 1] >= first:
            tail -= 1
        for place in range(tail, end):
            places.append(place)
            owners.append(start)
    return np.array(places), np.array(owners)


@kernel
def _with_context(clicks: np.ndarray, places: np.ndarray, starts: np.ndarray) -> np.ndarray:
    rows = np.full((len(places), CONTEXT + 1), NO_ITEM, np.int32)
    for row, place in enumerate(places):
        for back in range(min(CONTEXT, place - starts[row]) + 1):
            rows[row, CONTEXT - back] = clicks[place - back]["item"]
    return rows


@kernel
def _draw(
    recent: np.ndarray, targets: np.ndarray, known: np.ndarray, recent_draws: np.ndarray, other_draws: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    counts = np.zeros(len(known), np.int32)
    clicked = []
    for item in recent[:, CONTEXT]:
        if not counts[item]:
            clicked.append(item)
        counts[item] += 1
    for target in targets:  # the correction for sampling is only right if the chances do not depend on the targets
        counts[target] -= 1
    pool = np.array(clicked)
    bounds = np.sqrt(counts[pool].clip(0)).cumsum() + 1e-9
    from_recent = pool[np.searchsorted(bounds, recent_draws * bounds[-1])]
    others = (other_draws * len(known)).astype(np.int32)
    items = np.unique(np.concatenate((targets, from_recent, others[known[others]])))

    # How many times each item is expected to come up, as a target or as a negative of either kind.
    clicks = counts[items].clip(0)  # an example may have been drawn twice
    expected = len(targets) * clicks / len(recent)
    expected += len(recent_draws) * np.sqrt(clicks) / bounds[-1] + len(other_draws) / len(known)
    return items, np.log(-np.expm1(-expected)).astype(np.float32)
