"""All that online training knows. It is nothing but arrays, so a bundle or a snapshot can hold it."""

from dataclasses import dataclass

import numpy as np

from nextclick.recommenders.interface import DAY, Update, Weights
from nextclick.recommenders.neural.networks import ITEM_TABLES
from nextclick.recommenders.neural.online.recent import latest_rows
from nextclick.recommenders.neural.online.trends import N_TRENDS
from nextclick.recommenders.neural.sequences import click_counts
from nextclick.recommenders.ragged import grown

_PREFIX = "online."
_SQUARES = _PREFIX + "squares."
_NUMBERS = ("learned_until", "stepped_at", "steps", "waiting")

NEW_ITEM_SHARE = 0.75
"""An item is new if this share of its clicks are among the history's latest."""

STEADY_TURNOVER = 0.1
"""A catalogue is steady if no more than this share of the history's latest clicks are on items that are new."""


@dataclass
class OnlineState:
    """The arrays with a row per item may have spare rows at the end."""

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
    recent: np.ndarray
    """The latest clicks: see `recent.py`."""
    n_items: int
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
        state = cls(
            matrices=matrices,
            squares=squares | {"trends": np.zeros(N_TRENDS, np.float32)},
            known=weights["known"].copy(),
            trend_weights=np.zeros((N_TRENDS, 1), np.float32),
            boosts=np.zeros(n_items, np.float32),
            recent=latest_rows(history.sessions),
            n_items=n_items,
            learned_until=history.boundary,
            stepped_at=history.boundary,
            steps=0,
            waiting=0,
        )
        state.make_room(history.n_items)
        return state

    @classmethod
    def is_in(cls, weights: Weights) -> bool:
        return _PREFIX + "recent" in weights

    @classmethod
    def from_weights(cls, weights: Weights) -> "OnlineState":
        """It takes copies, because one bundle may start several runs."""
        own = {name: array.copy() for name, array in weights.items()}
        known = own.pop("known")
        return cls(
            matrices={name: array for name, array in own.items() if not name.startswith(_PREFIX)},
            squares={name.removeprefix(_SQUARES): array for name, array in own.items() if name.startswith(_SQUARES)},
            known=known,
            n_items=len(known),
            trend_weights=own[_PREFIX + "trend_weights"],
            boosts=own[_PREFIX + "boosts"],
            recent=own[_PREFIX + "recent"],
            **{name: own[_PREFIX + name].item() for name in _NUMBERS},
        )

    def to_weights(self) -> Weights:
        """A copy without the spare rows. The network's weights have the names that they have without `online`."""
        weights = {"known": self.known[: self.n_items]}
        for prefix, arrays in (("", self.matrices), (_SQUARES, self.squares)):
            for name, array in arrays.items():
                weights[prefix + name] = array[: self.n_items] if name in ITEM_TABLES else array
        weights[_PREFIX + "trend_weights"] = self.trend_weights
        weights[_PREFIX + "recent"] = self.recent
        weights[_PREFIX + "boosts"] = self.boosts[: self.n_items]
        weights |= {_PREFIX + name: np.array([getattr(self, name)], np.int64) for name in _NUMBERS}
        return {name: array.copy() for name, array in weights.items()}

    @property
    def for_lists(self) -> Weights:
        """The arrays themselves, which later steps change in place or replace."""
        return self.matrices | {"known": self.known}

    def make_room(self, n_items: int) -> None:
        self.n_items = max(self.n_items, int(n_items))
        self.reserve(n_items)

    def reserve(self, n_items: int) -> None:
        self.known = grown(self.known, n_items)
        self.boosts = grown(self.boosts, n_items)
        for name in self.matrices.keys() & ITEM_TABLES:
            self.matrices[name] = grown(self.matrices[name], n_items)
            self.squares[name] = grown(self.squares[name], n_items)


def _settled_clicks(history: Update, n_items: int) -> np.ndarray:
    """Each item's clicks, discounted if the catalogue turns over quickly, as on a news site, where they go stale."""
    sessions = history.sessions
    latest = sessions.take(slice(sessions.size * 9 // 10, None)).ending_from(history.boundary - DAY)
    every = click_counts(sessions, n_items)[:n_items]
    lately = click_counts(latest, n_items)[:n_items]
    turnover = lately[lately >= NEW_ITEM_SHARE * every].sum() / max(1, lately.sum())
    return every * (STEADY_TURNOVER / max(turnover, STEADY_TURNOVER)) ** 2
