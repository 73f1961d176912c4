"""How much each item is clicked, overall and lately, how often sessions come back to it, and how old it is."""

import numpy as np

from nextclick.recommenders.counting.popularity import ClickCounts
from nextclick.recommenders.interface import NO_ITEM, RECENT_CLICKS, Sessions, Update
from nextclick.recommenders.kernels.compiler import hot_kernel, kernel
from nextclick.recommenders.kernels.instructions import prefetch
from nextclick.recommenders.kernels.ranking import empty_ranking, item_key, write_best
from nextclick.recommenders.kernels.updates import first_new_place
from nextclick.recommenders.ragged import grown

WINDOWS = (256, 2048, 16_384, 65_536)
"""In clicks rather than minutes, so that each holds as much evidence at night as at noon, and on any site."""

SIGNALS = (
    *(f"clicks among the latest {window:,}" for window in WINDOWS),
    "clicks",
    "its clicks that start a session",
    "its clicks that reload it",
    "its clicks that return to it",
    "mean age of its clicks",
    "the last item's clicks",
    "the last item's recent clicks",
)

_RING = WINDOWS[-1]
_STARTS, _RELOADS, _RETURNS = range(3)
_TRENDING_WINDOW = 1
_TRENDING_ITEMS = 128
_OLDEST_MINUTES = 6 * 60  # greater ages drift as the history grows, and misled the ranker on shops


class Trends:
    """Counts each item's clicks in sliding windows over the latest clicks."""

    def __init__(self) -> None:
        self.trending = empty_ranking(1, _TRENDING_ITEMS).items
        """int32[1, n]: the most clicked items of the last few thousand clicks."""
        self._counts = ClickCounts()
        self._window_counts = np.zeros((0, len(WINDOWS)), np.int32)  # [item, window]
        self._habits = np.zeros((0, 3), np.int32)  # by item: its _STARTS, _RELOADS and _RETURNS
        self._time_sums = np.zeros(0, np.int64)  # by item, the sum of its clicks' times in seconds
        self._ring = np.full(_RING, NO_ITEM, np.int32)  # the item of each of the latest clicks, by seq
        self._end = 0  # one past the latest seq
        self._boundary = 0

    @property
    def clicks(self) -> np.ndarray:
        """By item."""
        return self._counts.clicks

    @property
    def recent_clicks(self) -> np.ndarray:
        """By item, in the longest window."""
        return self._window_counts[:, -1]

    def learn(self, update: Update) -> None:
        self._counts.learn(update)
        self._window_counts = grown(self._window_counts, update.n_items)
        self._time_sums = grown(self._time_sums, update.n_items)
        self._habits = grown(self._habits, update.n_items)
        self._boundary = update.boundary
        if update.sessions.size:
            end = int(update.sessions.clicks["seq"][update.sessions.ends[-1] - 1]) + 1
            _slide(self._ring, self._end, end, self._window_counts)
            self._end = end
        for sessions, first_new, change in update.changes():
            _count(*sessions, first_new, change, self._ring, self._end, self._window_counts, self._time_sums)
            _count_habits(*sessions, first_new, change, self._habits)
        self.trending, scores = empty_ranking(1, _TRENDING_ITEMS)
        _rank_trending(self._ring, self._end, self._window_counts, self.trending[0], scores[0])

    def describe(self, queries: Sessions, candidates: np.ndarray, signals: np.ndarray) -> None:
        """Writes into zeroed `signals[SIGNALS, query, candidate]`. A query's first candidate is its last item."""
        now = np.maximum(queries.clicks["time"][queries.ends - 1], self._boundary) // 1000
        _describe(candidates, now, self._window_counts, self.clicks, self._habits, self._time_sums, signals)


@hot_kernel
def _slide(ring: np.ndarray, end: int, new_end: int, window_counts: np.ndarray) -> None:
    """Takes out the clicks that leave each window as the latest seq moves on."""
    for window, size in enumerate(WINDOWS):
        for seq in range(max(0, end - size), min(end, new_end - size)):
            if ring[seq % _RING] != NO_ITEM:
                window_counts[ring[seq % _RING], window] -= 1
    for seq in range(max(end, new_end - _RING), new_end):
        ring[seq % _RING] = NO_ITEM


@hot_kernel
def _count(
    clicks: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    first_new: int,
    change: int,
    ring: np.ndarray,
    end: int,
    window_counts: np.ndarray,
    time_sums: np.ndarray,
) -> None:
    """Counts new clicks in each window that reaches them, or with a `change` of -1 takes forgotten clicks out."""
    for session in range(len(starts)):
        new = first_new_place(clicks, starts[session], ends[session], first_new)
        for at in range(new, ends[session]):
            seq = clicks[at]["seq"]
            item = clicks[at]["item"]
            time_sums[item] += change * (clicks[at]["time"] // 1000)
            for window, size in enumerate(WINDOWS):
                window_counts[item, window] += change * (seq >= end - size)
            if seq >= end - _RING:
                ring[seq % _RING] = item if change > 0 else NO_ITEM


@hot_kernel
def _count_habits(
    clicks: np.ndarray, starts: np.ndarray, ends: np.ndarray, first_new: int, change: int, habits: np.ndarray
) -> None:
    """Counts the clicks that start a session, repeat the click before, or go back to an item further back."""
    for session in range(len(starts)):
        start = starts[session]
        for at in range(first_new_place(clicks, start, ends[session], first_new), ends[session]):
            item = clicks[at]["item"]
            habits[item, _STARTS] += change * (at == start)
            for before in range(at - 1, max(start, at - RECENT_CLICKS) - 1, -1):
                if clicks[before]["item"] == item:
                    habits[item, _RELOADS if before == at - 1 else _RETURNS] += change
                    break


@kernel
def _rank_trending(
    ring: np.ndarray, end: int, window_counts: np.ndarray, items: np.ndarray, scores: np.ndarray
) -> None:
    """Lists the most clicked items of the trending window."""
    size = WINDOWS[_TRENDING_WINDOW]
    keys = np.empty(size, np.int64)
    is_listed = np.zeros(len(window_counts), np.bool_)
    n = 0
    for seq in range(max(0, end - size), end):
        item = ring[seq % _RING]
        if item != NO_ITEM and not is_listed[item]:
            keys[n] = item_key(window_counts[item, _TRENDING_WINDOW], item)
            is_listed[item] = True
            n += 1
    write_best(keys[:n], items, scores)


@hot_kernel
def _describe(
    candidates: np.ndarray,
    now: np.ndarray,
    window_counts: np.ndarray,
    counts: np.ndarray,
    habits: np.ndarray,
    time_sums: np.ndarray,
    signals: np.ndarray,
) -> None:
    overall = len(WINDOWS)
    first_habit = overall + 1
    age = first_habit + habits.shape[1]
    last_overall = age + 1
    last_recent = age + 2
    for query in range(len(candidates)):
        for item in candidates[min(query + 1, len(candidates) - 1)]:
            prefetch(window_counts, item * len(WINDOWS))
            prefetch(habits, item * habits.shape[1])
            prefetch(counts, item)
            prefetch(time_sums, item)
        for column in range(candidates.shape[1]):
            item = candidates[query, column]
            if 0 <= item < len(counts) and counts[item]:
                for window in range(len(WINDOWS)):
                    signals[window, query, column] = window_counts[item, window]
                signals[overall, query, column] = counts[item]
                for habit in range(habits.shape[1]):
                    signals[first_habit + habit, query, column] = habits[item, habit]
                minutes = (now[query] - time_sums[item] / counts[item]) / 60
                signals[age, query, column] = min(max(0.0, minutes), _OLDEST_MINUTES)
        for column in range(candidates.shape[1]):
            signals[last_overall, query, column] = signals[overall, query, 0]
            signals[last_recent, query, column] = signals[len(WINDOWS) - 2, query, 0]
