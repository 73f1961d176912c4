"""All that online training knows. It is nothing but arrays, so a bundle or a snapshot can hold it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nextclick.errors import InputError
from nextclick.recommenders.interface import DAY, Update, Weights
from nextclick.recommenders.neural.networks import ITEM_TABLES
from nextclick.recommenders.neural.online.item_rows import NO_ROW, ItemRows
from nextclick.recommenders.neural.online.recent import latest_rows
from nextclick.recommenders.neural.online.trends import N_TRENDS
from nextclick.recommenders.neural.sequences import click_counts
from nextclick.recommenders.ragged import grown

_PREFIX = "online."
_SQUARES = _PREFIX + "squares."
_NUMBERS = ("learned_until", "stepped_at", "steps", "waiting")
_ARRAYS = ("items", "trend_weights", "boosts", "clicked_at", "recent")
_NEVER = np.iinfo(np.int64).min

NEW_ITEM_SHARE = 0.75
"""An item is new if this share of its clicks are among the history's latest."""

STEADY_TURNOVER = 0.1
"""A catalogue is steady if no more than this share of the history's latest clicks are on items that are new."""


@dataclass
class OnlineState:
    """Items go by their rows. The arrays with a row per item may have spare rows at the end."""

    rows: ItemRows
    matrices: Weights
    """The network's weights. An item's bias includes its boost."""
    squares: Weights
    """The optimiser's sum for each row of each matrix, and of the trend weights."""
    known: np.ndarray
    """Flags the items that have a vector."""
    trend_weights: np.ndarray
    """float32[N_TRENDS, 1]"""
    boosts: np.ndarray
    """What its trends add to each item's score at present."""
    clicked_at: np.ndarray
    """The time of each item's last click, to within a minute."""
    recent: np.ndarray
    """The latest clicks: see `recent.py`."""
    learned_until: int
    """The time before which every click has been taken in."""
    stepped_at: int
    """The time of the latest step."""
    steps: int
    waiting: int
    """How many of the latest clicks came after that step."""

    @classmethod
    def start(cls, weights: Weights, history: Update, inertia: float) -> "OnlineState":
        """For a network that has just been trained on this history. It changes no score."""
        matrices = {name: array.copy() for name, array in weights.items() if name != "known"}
        squares = {name: np.zeros(len(array), np.float32) for name, array in matrices.items()}
        n_items = len(weights["known"])
        for name in matrices.keys() & ITEM_TABLES:
            squares[name] += inertia * _settled_clicks(history, n_items)
        rows = ItemRows(np.arange(max(n_items, history.n_items)))
        state = cls(
            rows=rows,
            matrices=matrices,
            squares=squares | {"trends": np.zeros(N_TRENDS, np.float32)},
            known=weights["known"].copy(),
            trend_weights=np.zeros((N_TRENDS, 1), np.float32),
            boosts=np.zeros(n_items, np.float32),
            clicked_at=_last_click_times(history, len(rows)),
            recent=latest_rows(history.sessions),
            learned_until=history.boundary,
            stepped_at=history.boundary,
            steps=0,
            waiting=0,
        )
        state.reserve(len(rows))
        return state

    @classmethod
    def is_in(cls, weights: Weights) -> bool:
        return _PREFIX + "recent" in weights

    @classmethod
    def from_weights(cls, weights: Weights) -> "OnlineState":
        """It takes copies, because one bundle may start several runs."""
        if not all(_PREFIX + name in weights for name in _ARRAYS + _NUMBERS):
            raise InputError("a network's weights were stored by another version of nextclick: train its bundle again")
        own = {name: array.copy() for name, array in weights.items()}
        known = own.pop("known")
        return cls(
            rows=ItemRows(own[_PREFIX + "items"]),
            matrices={name: array for name, array in own.items() if not name.startswith(_PREFIX)},
            squares={name.removeprefix(_SQUARES): array for name, array in own.items() if name.startswith(_SQUARES)},
            known=known,
            trend_weights=own[_PREFIX + "trend_weights"],
            boosts=own[_PREFIX + "boosts"],
            clicked_at=own[_PREFIX + "clicked_at"],
            recent=own[_PREFIX + "recent"],
            **{name: own[_PREFIX + name].item() for name in _NUMBERS},
        )

    def to_weights(self) -> Weights:
        """A copy without the spare rows. The network's weights have the names that they have without `online`."""
        used = slice(len(self.rows))
        weights = {"known": self.known[used]}
        for prefix, arrays in (("", self.matrices), (_SQUARES, self.squares)):
            for name, array in arrays.items():
                weights[prefix + name] = array[used] if name in ITEM_TABLES else array
        weights[_PREFIX + "trend_weights"] = self.trend_weights
        weights[_PREFIX + "recent"] = self.recent
        weights[_PREFIX + "boosts"] = self.boosts[used]
        weights[_PREFIX + "clicked_at"] = self.clicked_at[used]
        weights[_PREFIX + "items"] = self.rows.items
        weights |= {_PREFIX + name: np.array([getattr(self, name)], np.int64) for name in _NUMBERS}
        return {name: array.copy() for name, array in weights.items()}

    @property
    def for_lists(self) -> Weights:
        """The arrays themselves, which later steps change in place or replace."""
        return self.matrices | {"known": self.known}

    def give_rows(self, items: np.ndarray) -> np.ndarray:
        """The row of each item. One that had none gets a new row, which is not `known` yet."""
        new = np.unique(items[self.rows.of(items) == NO_ROW])
        if len(new):
            self.rows.add(new)
            self.reserve(len(self.rows))
        return self.rows.of(items)

    def reserve(self, n_rows: int) -> None:
        self._replace_tables(lambda table: grown(table, n_rows))

    def forget_until(self, time: int) -> None:
        """Drops the items that have had no click after this time, and closes the gaps between the other rows."""
        kept = np.flatnonzero(self.clicked_at[: len(self.rows)] > time)
        self._replace_tables(lambda table: table[kept])
        self.reserve(len(kept) + 1)  # now, so that only this tick is held up
        recent_items = self.rows.items_at(self.recent)
        self.rows = ItemRows(self.rows.items[kept])
        recent = self.rows.of(recent_items)
        is_kept = recent[:, -1] != NO_ROW
        self.waiting = int(is_kept[::-1][: self.waiting].sum())
        self.recent = recent[is_kept]

    def _replace_tables(self, change: Callable[[np.ndarray], np.ndarray]) -> None:
        """Changes every array that has a row per item."""
        self.known = change(self.known)
        self.boosts = change(self.boosts)
        self.clicked_at = change(self.clicked_at)
        for name in self.matrices.keys() & ITEM_TABLES:
            self.matrices[name] = change(self.matrices[name])
            self.squares[name] = change(self.squares[name])


def _last_click_times(history: Update, n_items: int) -> np.ndarray:
    clicks = history.sessions.packed().clicks
    times = np.full(n_items, _NEVER)
    np.maximum.at(times, clicks["item"], clicks["time"])
    return times


def _settled_clicks(history: Update, n_items: int) -> np.ndarray:
    """Each item's clicks, discounted if the catalogue turns over quickly, as on a news site, where they go stale."""
    sessions = history.sessions
    latest = sessions.take(slice(sessions.size * 9 // 10, None)).ending_from(history.boundary - DAY)
    every = click_counts(sessions, n_items)[:n_items]
    lately = click_counts(latest, n_items)[:n_items]
    turnover = lately[lately >= NEW_ITEM_SHARE * every].sum() / max(1, lately.sum())
    return every * (STEADY_TURNOVER / max(turnover, STEADY_TURNOVER)) ** 2
