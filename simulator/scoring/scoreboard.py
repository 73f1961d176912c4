"""Whole-number tallies per model, and the metrics derived from them. The order of adding never matters."""

from copy import copy
from threading import Lock
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict

from nextclick.recommenders.interface import NO_ITEM
from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.ragged import grown
from nextclick.simulator.engine.kernels import brief_kernel
from nextclick.simulator.events.vocabulary import Vocabulary
from nextclick.simulator.scoring.attribution import Attribution, Credits, OutcomeTotals
from nextclick.simulator.scoring.ranks import rank_gains
from nextclick.simulator.scoring.steps import Progress, Step
from nextclick.simulator.stored import State

LATENCY_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0)
"""Upper bounds, in seconds, of all latency buckets but the last."""
_TALLIES = (
    "queries",
    "unseen_targets",
    "ranks",
    "clicks_by_length",
    "listed",
    "n_listed",
    "seconds",
    "latency_counts",
    "latency_sum",
)


class Score(NamedTuple):
    """One model's totals."""

    queries: int  # lists made
    predictions: int  # lists graded
    sums: dict[str, float]  # of `rank_gains`, by metric
    coverage: float
    popularity: float
    seconds: float
    outcomes: dict[str, OutcomeTotals] | None = None  # by `cart`, `purchase` and `revenue`

    def mean(self, metric: str) -> float:
        return self.sums[metric] / max(1, self.predictions)


class Standings(NamedTuple):
    """A consistent copy of the scoreboard."""

    scores: dict[str, Score]
    progress: Progress
    unseen_targets: int  # graded lists whose target is not in the history
    latency_counts: np.ndarray  # lists per bucket of LATENCY_BOUNDS, not cumulative
    latency_sum: float

    @property
    def answered(self) -> int:
        """The clicks that got lists. Under several shards this runs ahead of `progress`, which is the slowest's."""
        return max(score.queries for score in self.scores.values())


class Scoreboard:
    """Safe to read from one thread while another adds to it."""

    def __init__(
        self, models: list[str], k: int, vocabulary: Vocabulary, progress: Progress, gap: int | None = None
    ) -> None:
        """Carts and purchases are counted only if it is given the `gap` that ends a session."""
        self.models = models
        self.attribution = None if gap is None else Attribution(len(models), k, gap)
        self._history_clicks = vocabulary.history_clicks
        self._top_clicks = int(vocabulary.history_clicks.max())
        self._gains = rank_gains(k)
        self._lock = Lock()
        self._progress = progress
        self._queries = self._unseen_targets = 0
        self._ranks = np.zeros((len(models), k + 1), np.int64)
        self._clicks_by_length = np.zeros((len(models), k + 1), np.int64)  # summed over lists of each length
        self._listed = np.zeros((0, len(models)), np.bool_)
        self._n_listed = np.zeros(len(models), np.int64)
        self._seconds = [0.0] * len(models)
        self._latency_counts = np.zeros(len(LATENCY_BOUNDS) + 1, np.int64)
        self._latency_sum = 0.0
        self._item_ids = vocabulary.ids

    def observe(self, step: Step, latencies: np.ndarray) -> Credits | None:
        """Gives the carts and purchases that it counted, if the step has any."""
        grades = step.grades
        with self._lock:
            self._progress = step.progress
            self._queries += len(step.asked)
            for model, seconds in enumerate(step.own_seconds):
                self._seconds[model] += seconds + step.shared_seconds
            if len(self._listed) < len(self._item_ids):
                self._listed = grown(self._listed, len(self._item_ids))
            unseen_targets, self._latency_sum = _tally(
                grades.clicks,
                grades.lists,
                grades.ranks,
                self._history_clicks,
                self._ranks,
                self._clicks_by_length,
                self._listed,
                self._n_listed,
                latencies,
                self._latency_counts,
                self._latency_sum,
            )
            self._unseen_targets += unseen_targets
            return None if self.attribution is None else self.attribution.add(step)

    def standings(self) -> Standings:
        with self._lock:
            scores = {name: self._score(index) for index, name in enumerate(self.models)}
            latencies = self._latency_counts.copy()
            return Standings(scores, self._progress, self._unseen_targets, latencies, self._latency_sum)

    def state(self) -> State:
        with self._lock:
            return {
                "progress": asdict(self._progress),
                "tallies": {name: copy(getattr(self, f"_{name}")) for name in _TALLIES},
                "attribution": self.attribution.state() if self.attribution else None,
            }

    def restore(self, state: State) -> None:
        with self._lock:
            self._progress = Progress(**state["progress"])
            for name in _TALLIES:
                setattr(self, f"_{name}", copy(state["tallies"][name]))
            if self.attribution:
                self.attribution.restore(state["attribution"])

    def _score(self, model: int) -> Score:
        ranks = self._ranks[model]
        clicks = self._clicks_by_length[model]
        predictions = int(ranks.sum())
        mean_clicks = (clicks[1:] / np.arange(1, len(clicks))).sum() / max(1, predictions)
        # Lists from outside may hold items that nobody has clicked.
        n_listed = int(self._n_listed[model] - np.count_nonzero(self._listed[self._progress.n_items :, model]))
        return Score(
            self._queries,
            predictions,
            {metric: float((ranks * gains).sum()) for metric, gains in self._gains.items()},
            coverage=n_listed / self._progress.n_items,
            popularity=float(mean_clicks / self._top_clicks),
            seconds=float(self._seconds[model]),
            outcomes=None if self.attribution is None else self.attribution.totals(model),
        )


@hot_kernel
def _count_latencies(latencies: np.ndarray, counts: np.ndarray, total: float) -> float:
    """Adds each to its bucket and to the total, in turn, so that a restart rounds the total as it was rounded."""
    for latency in latencies:
        bucket = 0
        for bound in LATENCY_BOUNDS:
            bucket += latency > bound
        counts[bucket] += 1
        total += latency
    return total


@brief_kernel
def _tally(
    grades: np.ndarray,
    lists: np.ndarray,
    ranks: np.ndarray,
    history_clicks: np.ndarray,
    rank_counts: np.ndarray,
    clicks_by_length: np.ndarray,
    listed: np.ndarray,
    n_listed: np.ndarray,
    latencies: np.ndarray,
    latency_counts: np.ndarray,
    latency_sum: float,
) -> tuple[int, float]:
    """Gives the number of targets that are not in the history, and the new sum of the latencies."""
    unseen_targets = 0
    for row in range(len(lists)):
        unseen_targets += grades[row]["target"] >= len(history_clicks)
        for model in range(lists.shape[1]):
            rank_counts[model, ranks[row, model]] += 1
            length = 0
            clicks = 0
            for item in lists[row, model]:
                if item != NO_ITEM:
                    length += 1
                    clicks += history_clicks[item] if item < len(history_clicks) else 0
                    if not listed[item, model]:
                        listed[item, model] = True
                        n_listed[model] += 1
            clicks_by_length[model, length] += clicks
    return unseen_targets, _count_latencies(latencies, latency_counts, latency_sum)
