"""`itemknn`: the items that share most sessions with the last one."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from nextclick.recommenders.counting.fans import FAN
from nextclick.recommenders.counting.pairs import PairTable
from nextclick.recommenders.counting.popularity import ClickCounts
from nextclick.recommenders.interface import RECENT_CLICKS, Config, Range, Ranking, Recommender, Sessions, Update
from nextclick.recommenders.kernels.compiler import hot_kernel, kernel
from nextclick.recommenders.kernels.updates import first_new_place
from nextclick.recommenders.ragged import grown

_TALLY = np.dtype([("before", np.int16), ("after", np.int16)])
"""An item's clicks in a session, on either side of a change."""


class ItemKnnConfig(Config, frozen=True):
    lmbd: Annotated[float, Meta(gt=0, le=1e9)] = 20
    """Added to click counts, so that rare items do not look alike by chance."""
    alpha: Annotated[float, Meta(ge=0, le=1)] = 0.5
    """At 1 a popular target is not discounted at all; at 0.5 this is a cosine."""


class ItemKnn(Recommender):
    """From a to b: clicks on a in sessions that hold b, / ((clicks(a) + lmbd)^alpha * (clicks(b) + lmbd)^(1-alpha))."""

    config_type = ItemKnnConfig
    search_space = {"lmbd": Range(1.0, 1000.0, log=True), "alpha": Range(0.0, 1.0)}
    merges_ticks = True

    def __init__(self, config: ItemKnnConfig) -> None:
        self._config = config
        self._together = PairTable(np.arange(2 * RECENT_CLICKS) > 0)  # a session has up to two fans per click
        self._counts = ClickCounts()
        self._target_scale = np.zeros(0)
        self._tallies = np.zeros(0, _TALLY)  # scratch, by item; all zeros between calls

    def learn(self, update: Update) -> None:
        self._counts.learn(update)
        self._target_scale = grown(self._target_scale, update.n_items)
        self._tallies = grown(self._tallies, update.n_items)
        for sessions, first_new, sign in update.changes():
            before = sessions._replace(ends=_first_new_places(*sessions, first_new)).latest(RECENT_CLICKS)
            after = sessions.latest(RECENT_CLICKS)
            self._add_gains(before, after, sign, update.n_items)
            slid = np.flatnonzero((after.starts > before.starts) & (before.lengths > 0))
            if len(slid):  # only these sessions have lost clicks, which are no longer among their latest
                self._add_gains(after.take(slid), before.take(slid), -1, update.n_items)
            clicked = _newly_clicked(*sessions, first_new, update.n_items)
            self._target_scale[clicked] = (self._counts.clicks[clicked] + self._config.lmbd) ** (self._config.alpha - 1)

    def recommend(self, queries: Sessions, k: int) -> Ranking:
        sources = queries.last_clicks["item"]
        items, scores = self._together.best(sources, k, self._target_scale)
        source_scale = (self._counts.clicks.take(sources, mode="clip") + self._config.lmbd) ** -self._config.alpha
        return Ranking(items, (scores * source_scale[:, None]).astype(np.float32))

    def _add_gains(self, before: Sessions, after: Sessions, sign: int, n_items: int) -> None:
        """Adds, or with a `sign` of -1 takes away, the weight that pairs have in `after` and lack in `before`."""
        room = int(after.lengths.sum())
        fans = np.empty(room + min(room, before.lengths.sum()), FAN)
        self._together.add(fans[: _write_gains(before, after, sign, self._tallies, fans)], n_items, n_items)


@kernel
def _first_new_places(clicks: np.ndarray, starts: np.ndarray, ends: np.ndarray, first_new: int) -> np.ndarray:
    places = np.empty_like(ends)
    for session in range(len(starts)):
        places[session] = first_new_place(clicks, starts[session], ends[session], first_new)
    return places


@kernel
def _newly_clicked(
    clicks: np.ndarray, starts: np.ndarray, ends: np.ndarray, first_new: int, n_items: int
) -> np.ndarray:
    met, items = np.zeros(n_items, np.bool_), []
    for session in range(len(starts)):
        for click in clicks[first_new_place(clicks, starts[session], ends[session], first_new) : ends[session]]:
            if not met[click["item"]]:
                met[click["item"]] = True
                items.append(click["item"])
    return np.array(items)


@hot_kernel
def _write_gains(before: Sessions, after: Sessions, sign: int, tallies: np.ndarray, fans: np.ndarray) -> int:
    """Fans for the weight that pairs have in each session of `after` and lack in `before`. Returns how many."""
    end = 0
    for session in range(len(after.starts)):
        old = before.clicks[before.starts[session] : before.ends[session]]
        new = after.clicks[after.starts[session] : after.ends[session]]
        for click in old:
            tallies[click["item"]]["before"] += 1
        for click in new:
            tallies[click["item"]]["after"] += 1
        end += _write_session_gains(new, sign, tallies, fans[end:])
        for click in old:
            tallies[click["item"]]["before"] = 0
    return end


@hot_kernel
def _write_session_gains(clicks: np.ndarray, sign: int, tallies: np.ndarray, fans: np.ndarray) -> int:
    """An item's added clicks pair it with every other item, and its earlier clicks with the newcomers alone.

    So a click on a long session costs a few rows of pairs, rather than all of them.
    """
    n_stayers = _list_items(clicks, False, tallies, fans)
    n_items = n_stayers + _list_items(clicks, True, tallies, fans[n_stayers:])
    end = n_items
    for place in range(n_items):
        fan = fans[place]
        item, n_clicks = fan["item"], fan["times"]
        earlier = min(tallies[item]["before"], n_clicks)
        _aim(fans, place, item, 0, n_items if n_clicks > earlier else 0, sign * (n_clicks - earlier))
        if earlier and n_stayers < n_items:
            _aim(fans, end, item, n_stayers, n_items, sign * earlier)
            end += 1
    return end


@hot_kernel
def _list_items(clicks: np.ndarray, newcomers: bool, tallies: np.ndarray, fans: np.ndarray) -> int:
    """Moves the tally of each newcomer, or of each other item, into a fan. Returns how many."""
    n = 0
    for click in clicks:
        tally = tallies[click["item"]]
        if tally["after"] and (tally["before"] == 0) == newcomers:
            fans[n]["item"], fans[n]["times"] = click["item"], tally["after"]
            tally["after"] = 0
            n += 1
    return n


@hot_kernel
def _aim(fans: np.ndarray, place: int, source: int, first: int, end: int, times: int) -> None:
    """Pairs a source with the items of `fans[first:end]`."""
    fan = fans[place]
    fan["source"] = source
    fan["first"], fan["end"] = first - place, end - place
    fan["times"] = times
