"""Replays the end of the history through fresh parts, to see what the vote and the ranker will be shown live."""

from abc import abstractmethod
from typing import NamedTuple

import msgspec
import numpy as np

from nextclick.recommenders.hybrid.config import HybridConfig
from nextclick.recommenders.hybrid.parts import QUERIES_AT_ONCE, SOURCES, UNTRAINED_VOTES, Parts
from nextclick.recommenders.hybrid.pool import DEPTH, Proposals, learn_weights
from nextclick.recommenders.hybrid.shortlist import Shortlists
from nextclick.recommenders.hybrid.signals.likeness import NO_VECTORS
from nextclick.recommenders.hybrid.signals.session import OWN_ITEMS
from nextclick.recommenders.hybrid.training import Examples
from nextclick.recommenders.interface import (
    NO_SEQ,
    RECENT_CLICKS,
    Context,
    Ranking,
    Recommender,
    Sessions,
    Update,
)
from nextclick.recommenders.kernels.ranking import empty_ranking
from nextclick.recommenders.trails import FollowsVisitors

FEWEST_EXAMPLES = 100
"""A ranker trained on fewer is worse than one that is not trained."""

_CLICKS_FOR_VOTES = 15_000
_AMPLE_CLICKS = 60_000


class Stretch(NamedTuple):
    """The end of a history."""

    since: int  # the time of its first click
    room: int  # how many of its queries are kept


class QueryRecorder(Recommender, FollowsVisitors):
    """Lists nothing, but keeps what the parts make of the first `room` queries, a row for each."""

    def __init__(self, parts: Parts, room: int) -> None:
        self.parts = parts
        self.merges_ticks = parts.merges_ticks  # type: ignore[misc]
        self._seqs = np.empty(room, np.int64)
        self._count = 0

    def fit(self, history: Update, context: Context) -> None:
        self.parts.fit(history, context)

    def learn(self, update: Update) -> None:
        self.parts.learn(update)

    def close(self, session_ids: np.ndarray) -> None:
        self.parts.close(session_ids)

    def recommend(self, queries: Sessions, k: int) -> Ranking:
        # A very long session is probably a bot's, and its many queries would dominate the training.
        wanted = np.flatnonzero((queries.ids != NO_SEQ) & (queries.lengths <= RECENT_CLICKS))
        wanted = wanted[: len(self._seqs) - self._count]
        for first in range(0, len(wanted), QUERIES_AT_ONCE):
            some = queries.take(wanted[first : first + QUERIES_AT_ONCE])
            rows = slice(self._count, self._count + some.size)
            self._record(some, rows)
            self._seqs[rows] = some.last_clicks["seq"]
            self._count = rows.stop
        return empty_ranking(queries.size, k)

    def graded(self, asked: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the graded queries, found by the `seq` of their last clicks, and the target of each."""
        _, rows, places = np.intersect1d(self._seqs[: self._count], asked, assume_unique=True, return_indices=True)
        return rows, targets[places]

    @abstractmethod
    def _record(self, queries: Sessions, rows: slice) -> None: ...


class ProposalRecorder(QueryRecorder):
    def __init__(self, config: HybridConfig, room: int) -> None:
        super().__init__(Parts(msgspec.structs.replace(config, gru="none")), room)
        self.proposals = Proposals(
            np.empty((room, OWN_ITEMS), np.int32), np.empty((room, len(SOURCES), DEPTH), np.int32)
        )

    def fit(self, history: Update, context: Context) -> None:
        self.parts.fit(history, context, NO_VECTORS)  # they propose nothing

    def _record(self, queries: Sessions, rows: slice) -> None:
        found = self.parts.search(queries, self.trails_of(queries))
        self.proposals.certain[rows] = found.own.items
        self.proposals.lists[rows] = found.lists


class ShortlistRecorder(QueryRecorder):
    def __init__(self, config: HybridConfig, votes: np.ndarray, room: int) -> None:
        super().__init__(Parts(config), room)
        self.parts.votes = votes
        self._shortlists = Shortlists(
            np.empty((room, config.candidates), np.int32),
            np.empty((room, self.parts.n_signals, config.candidates), np.uint8),
        )

    def examples(self, asked: np.ndarray, targets: np.ndarray) -> Examples:
        """Joins the shortlists to the items that were clicked next."""
        rows, targets = self.graded(asked, targets)
        found, clicked = np.nonzero(self._shortlists.candidates[rows] == targets[:, None])
        return Examples(self._shortlists, rows[found], clicked)

    def _record(self, queries: Sessions, rows: slice) -> None:
        shortlists = self.parts.shortlists(queries, self.trails_of(queries))
        self._shortlists.candidates[rows], self._shortlists.levels[rows] = shortlists


def learn_votes(history: Update, config: HybridConfig, context: Context) -> np.ndarray:
    """Replays the history's latest clicks, and returns the weight of each source's vote."""
    stretch = _latest(history.sessions, _CLICKS_FOR_VOTES)
    if stretch is None:
        return UNTRAINED_VOTES
    recorder = ProposalRecorder(config, stretch.room)
    asked, targets, _ = context.rehearse(recorder, stretch.since)
    rows, targets = recorder.graded(asked, targets)
    if len(rows) < FEWEST_EXAMPLES:
        return UNTRAINED_VOTES
    order = np.random.default_rng(config.seed).permutation(len(rows))
    return learn_weights(Proposals(*(array[rows[order]] for array in recorder.proposals)), targets[order])


def rehearse(history: Update, config: HybridConfig, votes: np.ndarray, context: Context) -> Examples | None:
    """Replays the history's latest clicks, and returns the ranker's training examples, or None if they are too few."""
    stretch = _latest(history.sessions, config.rehearsal)
    if stretch is None:
        return None
    recorder = ShortlistRecorder(config, votes, stretch.room)
    asked, targets, _ = context.rehearse(recorder, stretch.since)
    examples = recorder.examples(asked, targets)
    return examples if len(examples.rows) >= FEWEST_EXAMPLES else None


def _latest(sessions: Sessions, most_clicks: int) -> Stretch | None:
    """None if the history has too few clicks, or nothing earlier to fit on.

    The more is held back, the worse the rehearsed parts are than the final ones, and the ranker learns to trust them
    too little. So it takes a quarter of a short history, and only an eighth of a long one.
    """
    n_clicks = len(sessions.clicks)
    size = min(most_clicks, n_clicks // 4, max(_AMPLE_CLICKS, n_clicks // 8))
    if size < FEWEST_EXAMPLES:
        return None
    since = int(np.partition(sessions.clicks["time"], -size)[-size])
    if not (sessions.clicks["time"][sessions.ends[sessions.lengths > 1] - 1] < since).any():
        return None
    return Stretch(since, room=size + size // 8)  # spare room for other clicks at exactly `since`
