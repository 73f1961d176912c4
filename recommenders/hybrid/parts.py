"""The models and counts that the hybrid draws on, and how their answers become a shortlist."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nextclick.recommenders.hybrid.config import HybridConfig
from nextclick.recommenders.hybrid.shortlist import Shortlists, merge_candidates
from nextclick.recommenders.hybrid.signals import session, transitions, trends
from nextclick.recommenders.hybrid.signals.graph import ORIGINS, ItemGraph
from nextclick.recommenders.hybrid.signals.shares import to_shares, write_listed
from nextclick.recommenders.interface import NO_ITEM, Context, Ranking, Sessions, Update, Weights
from nextclick.recommenders.knn.vstan import Vstan, VstanConfig
from nextclick.recommenders.ragged import grown

if TYPE_CHECKING:
    from nextclick.recommenders.hybrid.signals.gru import GruSignals


class Walks(NamedTuple):
    """The items that random walks reach, by where they start and how far they go."""

    around: Ranking  # two steps from the session's items, between items clicked near each other
    further_around: Ranking  # three such steps
    from_neighbours: Ranking  # one such step from the kNN list
    ahead: Ranking  # two steps from the last item, each to an item clicked soon after
    further_ahead: Ranking  # three such steps


SIGNALS: dict[str, tuple[str, ...]] = {
    "neighbours": ("share of the kNN score", "place in the kNN list"),
    "walks": Walks._fields,
    "session": session.SIGNALS,
    "transitions": transitions.SIGNALS,
    "trends": trends.SIGNALS,
    "gru": ("the GRU's probability", "cosine to the GRU's state"),
}

QUERIES_AT_ONCE = 128
"""Few enough that their signals stay in the processor's cache."""

_DEPTH = 128
"""The length of the kNN list and of each walk's list. A candidate that is not in a list gets a share of zero."""
_GRU_CANDIDATES = 20
_START_WEIGHTS = (0.7 ** np.arange(session.OWN_ITEMS)).astype(np.float32)
"""How likely a walk is to start from each of the session's items, newest first."""
_BY_PLACE = (_DEPTH / np.arange(1, _DEPTH + 1)).astype(np.float32)


class Parts:
    """Everything in the hybrid but the ranker. It proposes each query's candidates, and computes their signals."""

    def __init__(self, config: HybridConfig) -> None:
        self.knn = Vstan(
            VstanConfig(config.k, config.sample_size, lambda_spw=1.5, lambda_inh=2.5, lambda_ipw=3, lambda_idf=0)
        )
        self.gru = _new_gru(config.seed) if config.gru != "none" else None
        self.rows: dict[str, slice] = {}
        """Where each group's signals lie."""
        self.n_signals = 0
        for group, names in SIGNALS.items():
            if group != "gru" or self.gru:
                self.rows[group] = slice(self.n_signals, self.n_signals + len(names))
                self.n_signals += len(names)
        self._config = config
        self._n_items = 0
        self.transitions = transitions.Transitions()
        self._trends = trends.Trends()
        self._near = ItemGraph(self.transitions.near, transitions.NEAR_UNIT)
        self._forward = ItemGraph(self.transitions.soon.rules, self.transitions.soon.unit)
        self._by_item = np.zeros(0, np.float32)  # scratch; all zeros between calls

    def mask_of(self, *groups: str) -> np.ndarray:
        """bool[signals]: true for the signals of these groups."""
        mask = np.zeros(self.n_signals, np.bool_)
        for group, rows in self.rows.items():
            mask[rows] = group in groups
        return mask

    def fit(self, history: Update, context: Context, gru_weights: Weights | None = None) -> None:
        """Trains the GRU, if there is one, unless given its weights."""
        if self.gru and gru_weights:
            self.gru.restore(history, gru_weights, context)
        elif self.gru:
            self.gru.fit(history, context)
        self.knn.fit(history, context)
        self._count(history)

    def learn(self, update: Update) -> None:
        self.knn.learn(update)
        self._count(update)

    def close(self, session_ids: np.ndarray) -> None:
        if self.gru:
            self.gru.close(session_ids)

    def shortlists(self, queries: Sessions) -> Shortlists:
        own = np.full((queries.size, session.OWN_ITEMS), NO_ITEM, np.int32)
        session.write_own_items(*queries, own)
        self._by_item = grown(self._by_item, max(self._n_items, own.max() + 1) + 1)
        neighbours = self.knn.recommend(queries, _DEPTH)
        walks = self.walks(own, neighbours)
        proposals = [neighbours.items, walks.around.items, walks.from_neighbours.items, walks.ahead.items]
        if self.gru:
            vectors = self.gru.vectors(queries)
            if self._config.gru == "candidates":
                proposals.append(self.gru.propose(vectors, _GRU_CANDIDATES))
        candidates = np.full((queries.size, self._config.candidates), NO_ITEM, np.int32)
        merge_candidates(own, tuple(proposals), self._trends.trending[0], self._by_item, candidates)

        signals = np.zeros((self.n_signals, *candidates.shape), np.float32)
        rows = self.rows
        self._describe_lists(neighbours, walks, candidates, signals)
        session.describe_session(*queries, own, signals[rows["session"]])
        self.transitions.describe(queries, own, candidates, signals[rows["transitions"]])
        self._trends.describe(queries, candidates, signals[rows["trends"]])
        if self.gru:
            self.gru.describe(vectors, candidates, signals[rows["gru"]])
        return Shortlists.of(candidates, signals)

    def walks(self, own: np.ndarray, neighbours: Ranking) -> Walks:
        near = self._near.step
        forward = self._forward.step
        session_items = Ranking(own, np.tile(_START_WEIGHTS, (len(own), 1)))
        last_item = Ranking(own[:, :1].copy(), np.ones((len(own), 1), np.float32))
        around = near(near(session_items, ORIGINS), _DEPTH)
        ahead = forward(forward(last_item, ORIGINS), _DEPTH)
        return Walks(around, near(around, _DEPTH), near(neighbours, _DEPTH), ahead, forward(ahead, _DEPTH))

    def _describe_lists(self, neighbours: Ranking, walks: Walks, candidates: np.ndarray, signals: np.ndarray) -> None:
        """Writes each candidate's place in the kNN list, and its share of that list's scores and of each walk's."""
        share, place = signals[self.rows["neighbours"]]
        write_listed(neighbours.items, np.tile(_BY_PLACE, (len(candidates), 1)), candidates, self._by_item, place)
        for ranking, shares in [(neighbours, share), *zip(walks, signals[self.rows["walks"]], strict=True)]:
            write_listed(*ranking, candidates, self._by_item, shares)
            to_shares(shares)

    def _count(self, update: Update) -> None:
        self._n_items = update.n_items
        self._trends.learn(update)
        changed = self.transitions.learn(update)
        self._near.refresh(changed, update.n_items)
        self._forward.refresh(changed, update.n_items)


def _new_gru(seed: int) -> "GruSignals":
    from nextclick.recommenders.hybrid.signals.gru import GruSignals  # loads torch

    return GruSignals(seed)
