"""Takes in the clicks of a live run, and decides when to train on them.

All that happens here follows from the log and the seed, so every worker, and a restarted one, has the same weights.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch

from nextclick.recommenders.interface import NO_SEQ, Sessions, Update
from nextclick.recommenders.neural.hardware import one_torch_thread
from nextclick.recommenders.neural.networks import ITEM_TABLES
from nextclick.recommenders.neural.online.recent import KEPT, ClickPlaces
from nextclick.recommenders.neural.online.state import OnlineState
from nextclick.recommenders.neural.online.step import StepSetup, take_step
from nextclick.recommenders.neural.online.trends import SPANS, trends_of

MINUTE = 60_000

MIN_NEW = 32
MAX_WAIT = 10 * MINUTE
"""A step waits for MIN_NEW clicks, but no longer than this."""

INITIAL_RANGE = 0.05

SWEEPS_PER_KEEP = 16
"""Forgetting copies the item table, so it waits until an item is overdue by a sixteenth of `--keep`."""


class OnlineLearner:
    def __init__(self, state: OnlineState, setup: StepSetup) -> None:
        self.state = state
        self._setup = setup

    def learn(self, update: Update) -> np.ndarray:
        """Returns the rows of `items` that changed, of which some may repeat."""
        return self._learn(ClickPlaces.since(update.sessions, "seq", update.first_new), update, lambda done: None)

    def forget(self, update: Update) -> bool:
        """Drops the items with no click since the forgotten sessions ended. Says whether that moved the rows."""
        if not update.forgotten.size:
            return False
        state = self.state
        horizon = int(update.forgotten.last_clicks["time"].max())
        oldest = state.clicked_at[: len(state.rows)].min(initial=horizon)
        if oldest >= horizon - (update.boundary - horizon) // SWEEPS_PER_KEEP:
            return False
        state.forget_until(horizon)
        return True

    def catch_up(self, history: Update, progress: Callable[[float], None]) -> None:
        """Learns the part of a history that came after these weights, as a live run would have."""
        if history.boundary > self.state.learned_until:
            self._learn(ClickPlaces.since(history.sessions, "time", self.state.learned_until), history, progress)

    def warm_up(self) -> None:
        """Does now what would hold up the first update: copying the item table to make it longer, and loading the
        kernels and autograd, for which a small copy learns some made-up clicks.
        """
        state = self.state
        state.reserve(len(state.rows) + 1)
        history = Update(Sessions.of([[0, 1, 2]] * MIN_NEW), NO_SEQ, 0, n_items=3)
        weights = {name: array[:1] if name in ITEM_TABLES else array for name, array in state.matrices.items()}
        copy = OnlineState.start(weights | {"known": np.ones(1, np.bool_)}, history, inertia=0)
        OnlineLearner(copy, self._setup).learn(history)

    def _learn(self, clicks: ClickPlaces, update: Update, progress: Callable[[float], None]) -> np.ndarray:
        """An update of more than a minute is learned a minute at a time."""
        state = self.state
        minutes = (clicks.times - state.learned_until) // MINUTE
        firsts = np.flatnonzero(np.diff(minutes, prepend=minutes[:1] - 1)).tolist()
        changed = [np.zeros(0, np.int32)]
        with one_torch_thread(), torch.inference_mode(False), torch.enable_grad():
            for first, end in pairwise([*firsts, len(minutes)]):
                changed += self._learn_minute(clicks.take(slice(first, end)))
                progress(end / len(minutes))
        state.learned_until = update.boundary
        return np.concatenate(changed)

    def _learn_minute(self, clicks: ClickPlaces) -> list[np.ndarray]:
        state = self.state
        rng = np.random.default_rng([self._setup.config.seed, state.steps, state.waiting])
        items = state.give_rows(clicks.items)
        time = int(clicks.times[-1])
        changed = [self._take_in_items(items, rng)]
        state.clicked_at[items] = time
        state.recent = np.concatenate([state.recent, state.rows.of(clicks.latest_rows())])[-KEPT:]
        state.waiting += len(items)
        if state.waiting >= MIN_NEW or time - state.stepped_at >= MAX_WAIT:
            changed.append(take_step(state, self._setup, rng))
            changed.append(self._refresh_boosts())
            state.steps += 1
            state.stepped_at = time
            state.waiting = 0
        return changed

    def _take_in_items(self, clicked: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Gives a vector to each item that had none, and returns them."""
        state = self.state
        new = np.unique(clicked[~state.known[clicked]])
        if not len(new):
            return new
        state.known[new] = True
        for name in ITEM_TABLES:
            if (table := state.matrices.get(name)) is not None:
                table[new] = rng.uniform(-INITIAL_RANGE, INITIAL_RANGE, (len(new), table.shape[1]))
        state.boosts[new] = 0
        return new

    def _refresh_boosts(self) -> np.ndarray:
        """Puts the present trends into the biases, and returns the items that have a boost or had one."""
        state = self.state
        is_boosted = state.boosts != 0
        is_boosted[state.recent[-SPANS[-1] :, -1]] = True
        items = np.flatnonzero(is_boosted).astype(np.int32)
        (trends,) = trends_of(items, state.recent, np.array([len(state.recent)]), len(state.rows))
        boosts = trends @ state.trend_weights[:, 0]
        state.matrices["items"][items, -1] += boosts - state.boosts[items]
        state.boosts[items] = boosts
        return items
