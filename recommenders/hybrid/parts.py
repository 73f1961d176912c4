"""The models and counts that the hybrid draws on, and how their answers become a shortlist."""

from typing import TYPE_CHECKING

import numpy as np

from nextclick.recommenders.hybrid.config import Group, HybridConfig
from nextclick.recommenders.hybrid.shortlist import Shortlists, merge_candidates, write_levels
from nextclick.recommenders.hybrid.signals import session, transitions, trends
from nextclick.recommenders.hybrid.signals.graph import WALKERS, Graph
from nextclick.recommenders.hybrid.signals.shares import write_listed, write_shares
from nextclick.recommenders.interface import NO_ITEM, Context, Ranking, Sessions, Update, Weights
from nextclick.recommenders.knn.vstan import Vstan, VstanConfig
from nextclick.recommenders.ragged import grown

if TYPE_CHECKING:
    from nextclick.recommenders.hybrid.signals.gru import Gru

SIGNALS: dict[Group, tuple[str, ...]] = {
    "neighbours": ("share of the kNN score", "place in the kNN list"),
    "walks": tuple(
        f"{steps} from {origin}"
        for origin, lengths in (
            ("the session", ("1 step", "2 steps")),
            ("the kNN list", ("1 step", "2 steps")),
            ("the last item", ("2 steps forward", "3 steps forward")),
        )
        for steps in lengths
    ),
    "session": session.SIGNALS,
    "transitions": transitions.SIGNALS,
    "trends": trends.SIGNALS,
    "gru": ("the GRU's chance", "likeness to the GRU's state"),
}

QUERIES_AT_ONCE = 128
"""Few enough that their signals stay in the processor's cache."""

_DEPTH = 128  # of each list that is a signal
_GRU_CANDIDATES = 32
_FADING = (0.7 ** np.arange(session.OWN_ITEMS)).astype(np.float32)  # where a walk from the session starts
_BY_PLACE = (_DEPTH / np.arange(1, _DEPTH + 1)).astype(np.float32)


class Parts:
    def __init__(self, config: HybridConfig) -> None:
        self.knn = Vstan(
            VstanConfig(config.k, config.sample_size, lambda_spw=1.5, lambda_inh=2.5, lambda_ipw=3, lambda_idf=0)
        )
        self.gru: Gru | None = None
        if config.gru:
            from nextclick.recommenders.hybrid.signals.gru import Gru

            self.gru = Gru(config.seed)
        self.rows: dict[Group, slice] = {}
        """Where each group's signals lie."""
        self.n_signals = 0
        for group, names in SIGNALS.items():
            if group != "gru" or self.gru:
                self.rows[group] = slice(self.n_signals, self.n_signals + len(names))
                self.n_signals += len(names)
        self._n_candidates, self._n_items = config.candidates, 0
        self._transitions, self._trends = transitions.Transitions(), trends.Trends()
        self._near = Graph(self._transitions.near, transitions.NEAR_UNIT)
        self._forward = Graph(self._transitions.soon.rules, self._transitions.soon.unit)
        self._by_item = np.zeros(0, np.float32)  # scratch; all zeros between calls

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
        proposals = [neighbours.items, walks[1].items, walks[3].items, walks[4].items]
        if self.gru:
            proposals.append(self.gru.recommend(queries, _GRU_CANDIDATES).items)
        candidates = np.full((queries.size, self._n_candidates), NO_ITEM, np.int32)
        merge_candidates(own, tuple(proposals), self._trends.trending[0], self._by_item, candidates)

        signals, rows = np.zeros((self.n_signals, *candidates.shape), np.float32), self.rows
        share, place = signals[rows["neighbours"]]
        write_listed(neighbours.items, np.tile(_BY_PLACE, (queries.size, 1)), candidates, self._by_item, place)
        for ranking, shares in zip((neighbours, *walks), (share, *signals[rows["walks"]]), strict=True):
            write_listed(*ranking, candidates, self._by_item, shares)
            write_shares(shares, 0.0, shares)
        session.describe_session(*queries, own, signals[rows["session"]])
        self._transitions.describe(queries, candidates, signals[rows["transitions"]])
        self._trends.describe(candidates, signals[rows["trends"]])
        if self.gru:
            self.gru.describe(queries, candidates, signals[rows["gru"]])
        levels = np.empty((queries.size, self.n_signals, self._n_candidates), np.uint8)
        write_levels(signals, levels)
        return Shortlists(candidates, levels)

    def walks(self, own: np.ndarray, neighbours: Ranking) -> list[Ranking]:
        """In the order of SIGNALS."""
        from_session = self._near.step(Ranking(own, np.tile(_FADING, (len(own), 1))), _DEPTH)
        from_neighbours = self._near.step(neighbours, _DEPTH)
        last = Ranking(own[:, :1].copy(), np.ones((len(own), 1), np.float32))
        forward = self._forward.step(self._forward.step(last, WALKERS), _DEPTH)
        return [
            *(from_session, self._near.step(from_session, _DEPTH)),
            *(from_neighbours, self._near.step(from_neighbours, _DEPTH)),
            *(forward, self._forward.step(forward, _DEPTH)),
        ]

    def _count(self, update: Update) -> None:
        self._n_items = update.n_items
        self._trends.learn(update)
        changed = self._transitions.learn(update)
        self._near.refresh(changed, update.n_items)
        self._forward.refresh(changed, update.n_items)
