"""Replays the end of the history through fresh parts, to see what the ranker will be shown live."""

import numpy as np

from nextclick.recommenders.hybrid.config import HybridConfig
from nextclick.recommenders.hybrid.parts import QUERIES_AT_ONCE, Parts
from nextclick.recommenders.hybrid.shortlist import Shortlists
from nextclick.recommenders.hybrid.training import Examples
from nextclick.recommenders.interface import NO_SEQ, RECENT_CLICKS, Context, Ranking, Recommender, Sessions, Update
from nextclick.recommenders.kernels.ranking import empty_ranking

FEWEST_EXAMPLES = 100
"""A ranker trained on fewer is worse than one that is not trained."""


class ShortlistRecorder(Recommender):
    """Lists nothing, but keeps the shortlists of the first `room` queries."""

    merges_ticks = True

    def __init__(self, config: HybridConfig, room: int) -> None:
        self.parts = Parts(config)
        self._asked = np.zeros(0, np.int64)
        self._seqs = np.empty(room, np.int64)
        self._shortlists = Shortlists(
            np.empty((room, config.candidates), np.int32),
            np.empty((room, self.parts.n_signals, config.candidates), np.uint8),
        )

    def fit(self, history: Update, context: Context) -> None:
        self.parts.fit(history, context)

    def learn(self, update: Update) -> None:
        self.parts.learn(update)

    def close(self, session_ids: np.ndarray) -> None:
        self.parts.close(session_ids)

    def recommend(self, queries: Sessions, k: int) -> Ranking:
        # A very long session is probably a bot's, and its many queries would dominate the training.
        wanted = np.flatnonzero((queries.ids != NO_SEQ) & (queries.lengths <= RECENT_CLICKS))
        wanted = wanted[: len(self._seqs) - len(self._asked)]
        for first in range(0, len(wanted), QUERIES_AT_ONCE):
            some = queries.take(wanted[first : first + QUERIES_AT_ONCE])
            rows = slice(len(self._asked), len(self._asked) + some.size)
            self._shortlists.candidates[rows], self._shortlists.levels[rows] = self.parts.shortlists(some)
            self._seqs[rows] = some.last_clicks["seq"]
            self._asked = self._seqs[: rows.stop]
        return empty_ranking(queries.size, k)

    def examples(self, asked: np.ndarray, targets: np.ndarray) -> Examples:
        """Joins the shortlists to the items that were clicked next, by the `seq` of each query's last click."""
        _, rows, graded = np.intersect1d(self._asked, asked, assume_unique=True, return_indices=True)
        found, clicked = np.nonzero(self._shortlists.candidates[rows] == targets[graded, None])
        return Examples(self._shortlists, rows[found], clicked)


def rehearse(history: Update, config: HybridConfig, context: Context) -> Examples | None:
    """Replays the history's latest clicks, and returns the ranker's training examples, or None if they are too few."""
    sessions = history.sessions
    size = min(config.rehearsal, len(sessions.clicks) // 4)
    if size < FEWEST_EXAMPLES:
        return None
    since = int(np.partition(sessions.clicks["time"], -size)[-size])
    if not (sessions.clicks["time"][sessions.ends[sessions.lengths > 1] - 1] < since).any():
        return None
    recorder = ShortlistRecorder(config, room=size + size // 8)  # spare room for other clicks at exactly `since`
    asked, targets, _ = context.rehearse(recorder, since)
    examples = recorder.examples(asked, targets)
    return examples if len(examples.rows) >= FEWEST_EXAMPLES else None
