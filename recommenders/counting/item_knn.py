"""`itemknn`: the items that share most sessions with the last one."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from nextclick.recommenders.counting.pair_runs import PAIR_RUN
from nextclick.recommenders.counting.pairs import PairTable
from nextclick.recommenders.counting.popularity import ClickCounts
from nextclick.recommenders.interface import RECENT_CLICKS, Config, Range, Ranking, Recommender, Sessions, Update
from nextclick.recommenders.kernels.compiler import hot_kernel, kernel
from nextclick.recommenders.kernels.updates import first_new_place
from nextclick.recommenders.ragged import grown

_CLICK_COUNTS = np.dtype([("before", np.int16), ("after", np.int16)])
"""How often a session had clicked an item before an update, and how often after it."""


class ItemKnnConfig(Config, frozen=True):
    lmbd: Annotated[float, Meta(gt=0, le=1e9)] = 20
    """Added to click counts, so that rare items do not look alike by chance."""
    alpha: Annotated[float, Meta(ge=0, le=1)] = 0.5
    """At 1 a popular target is not discounted at all; at 0.5 this is a cosine."""


class ItemKnn(Recommender):
    """Scores each other item b by how often it shares a session with the last item, a.

        score(b) = clicks on a in sessions that hold b / ((clicks(a) + lmbd)^alpha * (clicks(b) + lmbd)^(1 - alpha))

    The pot shared two sessions with tea and the cup one. The order of clicks plays no part:

    >>> import nextclick
    >>> import polars as pl
    >>> clicks = pl.DataFrame({
    ...     "session": [1, 1, 2, 2, 3, 3, 4, 4],
    ...     "item": ["tea", "cup", "pot", "tea", "pot", "tea", "tea", "cup"],
    ...     "time": [f"2026-01-01T09:0{minute}" for minute in range(8)],
    ... })
    >>> result = nextclick.replay(clicks, "itemknn", cut="2026-01-01T09:06", fill="none")
    >>> result.predictions["items"][-1].to_list()
    ['pot', 'cup']

    Reference: Hidasi, Karatzoglou, Baltrunas and Tikk, "Session-based Recommendations with Recurrent Neural
    Networks", ICLR 2016, where it is the baseline Item-KNN.
    """

    config_type = ItemKnnConfig
    search_space = {"lmbd": Range(1.0, 1000.0, log=True), "alpha": Range(0.0, 1.0)}
    merges_ticks = True

    def __init__(self, config: ItemKnnConfig) -> None:
        self._config = config
        # Distance 0 would pair an item with itself. A session has up to two runs per click.
        self._together = PairTable(np.arange(2 * RECENT_CLICKS) > 0)
        self._counts = ClickCounts()
        self._target_scale = np.zeros(0)
        self._click_counts = np.zeros(0, _CLICK_COUNTS)  # scratch, by item; all zeros between calls

    def learn(self, update: Update) -> None:
        self._counts.learn(update)
        self._target_scale = grown(self._target_scale, update.n_items)
        self._click_counts = grown(self._click_counts, update.n_items)
        for sessions, first_new, sign in update.changes():
            before = sessions._replace(ends=_first_new_places(*sessions, first_new)).latest(RECENT_CLICKS)
            after = sessions.latest(RECENT_CLICKS)
            self._add_gains(before, after, sign, update.n_items)
            # A long session also loses clicks: those that are no longer among its latest.
            shifted = np.flatnonzero((after.starts > before.starts) & (before.lengths > 0))
            if len(shifted):
                self._add_gains(after.take(shifted), before.take(shifted), -1, update.n_items)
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
        runs = np.empty(room + min(room, before.lengths.sum()), PAIR_RUN)
        self._together.add(runs[: _write_gains(before, after, sign, self._click_counts, runs)], n_items, n_items)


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
    is_listed = np.zeros(n_items, np.bool_)
    items = []
    for session in range(len(starts)):
        for click in clicks[first_new_place(clicks, starts[session], ends[session], first_new) : ends[session]]:
            if not is_listed[click["item"]]:
                is_listed[click["item"]] = True
                items.append(click["item"])
    return np.array(items)


@hot_kernel
def _write_gains(before: Sessions, after: Sessions, sign: int, click_counts: np.ndarray, runs: np.ndarray) -> int:
    """Writes runs for the weight that pairs have in `after` and lack in `before`, and returns their number."""
    end = 0
    for session in range(len(after.starts)):
        old = before.clicks[before.starts[session] : before.ends[session]]
        new = after.clicks[after.starts[session] : after.ends[session]]
        for click in old:
            click_counts[click["item"]]["before"] += 1
        for click in new:
            click_counts[click["item"]]["after"] += 1
        end += _write_session_gains(new, sign, click_counts, runs[end:])
        for click in old:
            click_counts[click["item"]]["before"] = 0
    return end


@hot_kernel
def _write_session_gains(clicks: np.ndarray, sign: int, click_counts: np.ndarray, runs: np.ndarray) -> int:
    """Writes one session's runs, and returns their number.

    An item's added clicks pair it with every other item. Its earlier clicks pair it only with the items that are new
    to the session. So a click on a long session changes a few rows of pairs, rather than all of them.
    """
    n_old_items = _list_items(clicks, False, click_counts, runs)
    n_items = n_old_items + _list_items(clicks, True, click_counts, runs[n_old_items:])
    end = n_items
    for place in range(n_items):
        run = runs[place]
        item = run["item"]
        n_clicks = run["times"]
        earlier = min(click_counts[item]["before"], n_clicks)
        added = n_clicks - earlier
        _set_run(runs, place, item, 0, n_items if added else 0, sign * added)
        if earlier and n_old_items < n_items:
            _set_run(runs, end, item, n_old_items, n_items, sign * earlier)
            end += 1
    return end


@hot_kernel
def _list_items(clicks: np.ndarray, are_new: bool, click_counts: np.ndarray, runs: np.ndarray) -> int:
    """Starts a run for each item that is new to the session, or for each that is not. Returns their number.

    The item's count of clicks moves from `click_counts` into the run's `times`.
    """
    n = 0
    for click in clicks:
        counts = click_counts[click["item"]]
        if counts["after"] and (counts["before"] == 0) == are_new:
            runs[n]["item"] = click["item"]
            runs[n]["times"] = counts["after"]
            counts["after"] = 0
            n += 1
    return n


@hot_kernel
def _set_run(runs: np.ndarray, place: int, source: int, first: int, end: int, times: int) -> None:
    """Makes `runs[place]` pair a source with the items of `runs[first:end]`."""
    run = runs[place]
    run["source"] = source
    run["first"] = first - place
    run["end"] = end - place
    run["times"] = times
