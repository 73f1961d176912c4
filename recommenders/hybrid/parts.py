"""The models and counts that the hybrid draws on, and how their answers become a shortlist."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nextclick.recommenders.hybrid.config import HybridConfig
from nextclick.recommenders.hybrid.pool import DEPTH, Proposals, choose_candidates
from nextclick.recommenders.hybrid.shortlist import Shortlists
from nextclick.recommenders.hybrid.signals import followers, likeness, session, transitions, trends, visitor
from nextclick.recommenders.hybrid.signals.categories import Categories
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


class Found(NamedTuple):
    """What the sources find for some queries."""

    own: Ranking  # the session's distinct items, newest first
    earlier: Ranking  # the items of the visitor's earlier sessions, likewise
    neighbours: Ranking
    walks: Walks
    categories: np.ndarray  # int32[n]: that of the last item
    trail_categories: np.ndarray  # int32[n, any]: those of the trail's clicks
    lists: np.ndarray  # int32[n, SOURCES, DEPTH]


SOURCES = (
    "neighbours",
    *Walks._fields,
    "earlier sessions",
    "the last item's category",
    "the visitor's category",
    "trending",
)
UNTRAINED_VOTES = np.array([0.3 if source == "trending" else 1 for source in SOURCES], np.float32)

SIGNALS: dict[str, tuple[str, ...]] = {
    "neighbours": ("share of the kNN score", "place in the kNN list"),
    "walks": Walks._fields,
    "session": session.SIGNALS,
    "pauses": session.PAUSE_SIGNALS,
    "transitions": transitions.SIGNALS,
    "followers": followers.SIGNALS,
    "trends": trends.SIGNALS,
    "visitor": visitor.SIGNALS,
    "categories": (
        "it shares the last item's category",
        "its category's share of the session",
        "its category's share of earlier sessions",
        "its category's share of the walk ahead",
        "its category's share of the trail",
        "its category's share of all clicks",
    ),
    "likeness": likeness.SIGNALS,
    "gru": ("the GRU's probability", "cosine to the GRU's state"),
}

QUERIES_AT_ONCE = 128
"""Few enough that their signals stay in the processor's cache."""

_TRAINING_CLICKS = 1_000_000
"""The item vectors and the GRU are trained twice, so only on the latest clicks. The counts cover the whole history."""
_GRU_CANDIDATES = 20
_START_WEIGHTS = (0.7 ** np.arange(session.OWN_ITEMS)).astype(np.float32)
"""How likely a walk is to start from each of the session's items, newest first."""
_BY_PLACE = (DEPTH / np.arange(1, DEPTH + 1)).astype(np.float32)


class Parts:
    """Everything in the hybrid but the ranker. It proposes each query's candidates, and computes their signals."""

    def __init__(self, config: HybridConfig) -> None:
        self.knn = Vstan(
            VstanConfig(config.k, config.sample_size, lambda_spw=1.5, lambda_inh=2.5, lambda_ipw=3, lambda_idf=0)
        )
        self.gru = _new_gru(config) if config.gru != "none" else None
        self.votes = UNTRAINED_VOTES
        """float32[SOURCES]: the weight of each source in the choice of candidates."""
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
        self._followers = followers.Followers()
        self._trends = trends.Trends()
        self._near = ItemGraph(self.transitions.near, transitions.NEAR_UNIT)
        self._forward = ItemGraph(self.transitions.soon.rules, self.transitions.soon.unit)
        self._by_item = np.zeros(0, np.float32)  # scratch; all zeros between calls

    @property
    def merges_ticks(self) -> bool:
        return self.gru is None or self.gru.merges_ticks

    @property
    def layout(self) -> np.ndarray:
        """uint8: the names of the sources and the signals, as text. Trained weights fit one layout only."""
        names = [*SOURCES, *(name for group in self.rows for name in SIGNALS[group])]
        return np.frombuffer("\n".join(names).encode(), np.uint8)

    def mask_of(self, *groups: str) -> np.ndarray:
        """bool[signals]: true for the signals of these groups."""
        mask = np.zeros(self.n_signals, np.bool_)
        for group, rows in self.rows.items():
            mask[rows] = group in groups
        return mask

    def usable_on(self, history: Update) -> np.ndarray:
        """bool[signals]: those that a ranker may be trained on. Made-up pauses would mislead it about real ones."""
        return self.mask_of(*SIGNALS) if session.has_real_pauses(history.sessions) else ~self.mask_of("pauses")

    def fit(
        self, history: Update, context: Context, vectors: np.ndarray | None = None, gru_weights: Weights | None = None
    ) -> None:
        """Trains the item vectors, and the GRU if there is one, unless given them."""
        if vectors is None:
            vectors = likeness.train_vectors(_latest_part(history), self._config.seed, context)
        self.vectors = vectors
        if self.gru and gru_weights:
            self.gru.restore(history, gru_weights, context)
        elif self.gru:
            self.gru.fit(_latest_part(history), context)
        self.knn.fit(history, context)
        self._categories = Categories(context)
        self._count(history)

    def learn(self, update: Update) -> None:
        if self.gru:
            self.gru.learn(update)
        self.knn.learn(update)
        self._count(update)

    def close(self, session_ids: np.ndarray) -> None:
        if self.gru:
            self.gru.close(session_ids)

    def search(self, queries: Sessions, trails: np.ndarray) -> Found:
        own = Ranking(
            np.full((queries.size, session.OWN_ITEMS), NO_ITEM, np.int32), np.tile(_START_WEIGHTS, (queries.size, 1))
        )
        session.write_own_items(*queries, own.items)
        earlier = visitor.earlier_items(trails)
        neighbours = self.knn.recommend(queries, DEPTH)
        walks = self.walks(own, neighbours)
        self._categories.follow_table(self._trends.clicks)
        categories = self._categories.of_last_clicks(queries)
        trail_categories = self._categories.of(trails["item"])
        in_categories = [
            self._categories.leaders(numbers, self._trends.recent_clicks, self._trends.clicks)
            for numbers in (categories, self._categories.most_telling(trail_categories))
        ]
        listed = [*(ranking.items for ranking in (neighbours, *walks, earlier)), *in_categories, self._trends.trending]
        lists = np.full((queries.size, len(SOURCES), DEPTH), NO_ITEM, np.int32)
        for source, items in enumerate(listed):
            lists[:, source, : items.shape[1]] = items
        return Found(own, earlier, neighbours, walks, categories, trail_categories, lists)

    def shortlists(self, queries: Sessions, trails: np.ndarray) -> Shortlists:
        found = self.search(queries, trails)
        own = found.own.items
        highest = max(self._n_items, own.max(), trails["item"].max(initial=0))
        self._by_item = grown(self._by_item, highest + 2)  # the last place is NO_ITEM's
        certain = own
        if self.gru:
            vectors = self.gru.vectors(queries)
            if self._config.gru == "candidates":
                certain = np.hstack([own, self.gru.propose(vectors, _GRU_CANDIDATES)])
        proposals = Proposals(certain, found.lists)
        candidates = choose_candidates(proposals, self.votes, self._config.candidates, self._by_item)

        signals = np.zeros((self.n_signals, *candidates.shape), np.float32)
        rows = self.rows
        self._describe_lists(found, candidates, signals)
        session.describe_session(*queries, own, signals[rows["session"]])
        session.describe_pauses(*queries, own, signals[rows["pauses"]])
        self.transitions.describe(queries, own, candidates, signals[rows["transitions"]])
        self._followers.describe(trails, candidates, self._by_item, signals[rows["followers"]])
        self._trends.describe(queries, candidates, signals[rows["trends"]])
        visitor.describe_visitor(trails, candidates, self._by_item, signals[rows["visitor"]])
        self._describe_categories(found, candidates, signals[rows["categories"]])
        likeness.describe_likeness(self.vectors, own, candidates, signals[rows["likeness"]])
        if self.gru:
            self.gru.describe(vectors, candidates, signals[rows["gru"]])
        return Shortlists.of(candidates, signals)

    def walks(self, own: Ranking, neighbours: Ranking) -> Walks:
        near = self._near.step
        forward = self._forward.step
        around = near(near(own, ORIGINS), DEPTH)
        last_item = Ranking(own.items[:, :1].copy(), own.scores[:, :1].copy())
        ahead = forward(forward(last_item, ORIGINS), DEPTH)
        return Walks(around, near(around, DEPTH), near(neighbours, DEPTH), ahead, forward(ahead, DEPTH))

    def _describe_lists(self, found: Found, candidates: np.ndarray, signals: np.ndarray) -> None:
        """Writes each candidate's place in the kNN list, and its share of that list's scores and of each walk's."""
        neighbours = found.neighbours
        share, place = signals[self.rows["neighbours"]]
        write_listed(neighbours.items, np.tile(_BY_PLACE, (len(candidates), 1)), candidates, self._by_item, place)
        for ranking, shares in [(neighbours, share), *zip(found.walks, signals[self.rows["walks"]], strict=True)]:
            write_listed(*ranking, candidates, self._by_item, shares)
            to_shares(shares)

    def _describe_categories(self, found: Found, candidates: np.ndarray, signals: np.ndarray) -> None:
        if self._categories.is_empty:
            return
        weighted: list[tuple[np.ndarray, np.ndarray]]
        weighted = [(found.categories.reshape(-1, 1), np.ones((len(candidates), 1), np.float32))]
        for items, weights in (found.own, found.earlier, found.walks.ahead):
            weighted.append((self._categories.of(items), weights))
        weighted.append((found.trail_categories, np.ones(found.trail_categories.shape, np.float32)))
        for (numbers, weights), shares in zip(weighted, signals[:-1], strict=True):
            self._categories.write_shares(numbers, weights, candidates, shares)
        self._categories.write_popularity(candidates, signals[-1])

    def _count(self, update: Update) -> None:
        self._n_items = update.n_items
        self._trends.learn(update)
        self._followers.learn(update)
        self._categories.learn(update, self._trends.clicks)
        changed = self.transitions.learn(update)
        self._near.refresh(changed, update.n_items)
        self._forward.refresh(changed, update.n_items)


def _latest_part(history: Update) -> Update:
    """Without the sessions of one click, unless there are no others."""
    sessions = history.sessions
    if (sessions.lengths > 1).any():
        sessions = sessions.take(sessions.lengths > 1)
    older = np.cumsum(sessions.lengths).searchsorted(sessions.lengths.sum() - _TRAINING_CLICKS)
    return history._replace(sessions=sessions.take(slice(older, None)).packed())


def _new_gru(config: HybridConfig) -> "GruSignals":
    from nextclick.recommenders.hybrid.signals.gru import GruSignals  # loads torch

    return GruSignals(config.seed, config.online)
