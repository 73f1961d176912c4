"""Credits each cart and purchase to the list that could have offered its item.

That is the list which the session's first click on the item graded. It takes two steps, because on Kafka no one
process knows both the sessions and the ranks. An engine traces an outcome to that click, from the events alone. Then
whoever receives the grades looks up the click's ranks, and counts each kind of outcome once for each click.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nextclick.recommenders.interface import NO_SESSIONS, Sessions
from nextclick.recommenders.kernels.compiler import kernel
from nextclick.recommenders.ragged import grown
from nextclick.simulator.events.batch import CART, KINDS, PURCHASE, VIEW, Events
from nextclick.simulator.scoring.ranks import MISS, rank_gains
from nextclick.simulator.scoring.steps import GRADE, NO_OUTCOMES, OUTCOME, Step, TracedOutcomes

OUTCOME_KINDS = {KINDS[kind]: kind for kind in (CART, PURCHASE)}
REVENUE = "revenue"
OUTCOME_NAMES = (*OUTCOME_KINDS, REVENUE)

_NO_CLICK = -1
_ALL_COUNTED = 0xFF
_LEAST_ROOM = 4096
_WEIGHT_STEPS = 10_000
"""Weights are summed as whole numbers of such steps, which floats add exactly in any order."""

_HELD = np.dtype(
    [
        ("seq", np.int64),
        ("time", np.int64),
        ("session", np.int64),
        ("counted", np.uint8),  # a bit for each kind of outcome; all are set for a click that can have none
    ]
)


class Tracing:
    """The outcomes in one batch of events, on their way to the clicks that they follow from."""

    def __init__(self, events: Events, gap: int) -> None:
        assert events.kinds is not None, "a batch of views has nothing to trace"
        rows = np.flatnonzero(events.kinds)
        self.session_ids = [events.sessions[row] for row in rows.tolist()]
        self._gap = gap
        self._latest_clicks = np.array(_latest_clicks(events.sessions, events.kinds.tolist()), np.int64)
        self._outcomes = np.zeros(len(rows), OUTCOME)
        self._outcomes["time"] = events.times[rows]
        self._outcomes["item"] = events.items[rows]
        self._outcomes["kind"] = events.kinds[rows]
        self._outcomes["price"] = np.nan if events.prices is None else events.prices[rows]

    @classmethod
    def warm_up(cls) -> None:
        """Loads the kernel, so that the first outcome does not wait for it."""
        cls(Events.empty(0)._replace(kinds=np.zeros(0, np.uint8)), gap=0).search_earlier(NO_SESSIONS)

    def search_earlier(self, sessions: Sessions) -> None:
        """`sessions` has the session of each of `session_ids` as it stood before the batch, or an empty span."""
        self._search(np.flatnonzero(self._latest_clicks == _NO_CLICK), sessions, np.arange(sessions.size))

    def search_batch(self, prefixes: Sessions) -> TracedOutcomes:
        """`prefixes` has each of the batch's clicks with its session up to then."""
        self._search(np.flatnonzero(self._latest_clicks != _NO_CLICK), prefixes, self._latest_clicks)
        found = np.flatnonzero(self._outcomes["seq"] != _NO_CLICK)
        return TracedOutcomes(self._outcomes[found], [self.session_ids[row] for row in found.tolist()])

    def _search(self, rows: np.ndarray, sessions: Sessions, places: np.ndarray) -> None:
        _find_first_clicks(self._outcomes, rows, *sessions.take(places[rows]), self._gap)


class Credits(NamedTuple):
    """Outcomes that have just been counted, each with the list that it is credited to."""

    outcomes: np.ndarray  # OUTCOME[n]
    sessions: np.ndarray  # int64[n]: `seq` of each session's first click
    ranks: np.ndarray  # int16[n, models]

    def by_outcome(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each of OUTCOME_NAMES: the rows that count, and their weights."""
        for kind in OUTCOME_KINDS.values():
            rows = np.flatnonzero(self.outcomes["kind"] == kind)
            yield rows, np.ones(len(rows))
        rows = np.flatnonzero((self.outcomes["kind"] == PURCHASE) & ~np.isnan(self.outcomes["price"]))
        yield rows, self.outcomes["price"][rows]


class OutcomeTotals(NamedTuple):
    """One model's totals over the lists whose target had an outcome."""

    predictions: int
    weight: float  # of those lists: their number, or for revenue their prices
    sums: dict[str, float]  # of weighted `rank_gains`, by metric

    def mean(self, metric: str) -> float:
        return self.sums[metric] / self.weight if self.weight else 0.0


class Attribution:
    """Holds the ranks of the open sessions' lists, in order of `seq`, and tallies those that outcomes point to."""

    def __init__(self, n_models: int, k: int, gap: int) -> None:
        self._gap = gap
        self._gains = rank_gains(k)
        self._time = 0  # every click and outcome before this has arrived
        self._size = 0
        self._held = np.zeros(0, _HELD)
        self._ranks = np.zeros((0, n_models), np.int16)
        self._predictions = np.zeros(len(OUTCOME_NAMES), np.int64)
        self._weights = np.zeros((len(OUTCOME_NAMES), n_models, k + 1))  # by outcome, model and rank, in steps
        # This loads the kernels now, so that no request waits for them.
        _merge(self._held, self._ranks, 0, np.zeros(0, GRADE), self._ranks)
        _claim(self._held, NO_OUTCOMES.events)

    def add(self, step: Step) -> Credits | None:
        """Gives those of the step's outcomes that count and have not been counted before, if it has any."""
        grades = step.grades
        n_new = grades.size + len(grades.ungraded)
        if self._size + n_new > len(self._held):
            self._make_room(n_new)
        self._hold(grades.clicks, grades.ranks)
        self._hold(grades.ungraded, self._ranks[:0])  # they show that their sessions are still open
        self._time = step.progress.time
        if not len(step.outcomes.events):
            return None
        rows = _claim(self._held[: self._size], step.outcomes.events)
        is_counted = rows != _NO_CLICK
        rows = rows[is_counted]
        credits = Credits(step.outcomes.events[is_counted], self._held["session"][rows], self._ranks[rows])
        self._tally(credits)
        return credits

    def totals(self, model: int) -> dict[str, OutcomeTotals]:
        """For `cart`, `purchase` and `revenue`."""
        totals = {}
        for outcome, name in enumerate(OUTCOME_NAMES):
            by_rank = self._weights[outcome, model] / _WEIGHT_STEPS
            sums = {metric: float(by_rank @ gains) for metric, gains in self._gains.items()}
            totals[name] = OutcomeTotals(int(self._predictions[outcome]), float(by_rank.sum()), sums)
        return totals

    def state(self) -> dict[str, np.ndarray]:
        """Copies of all that `restore` needs to go on from here."""
        held = self._held[: self._size]
        return {name: held[name].copy() for name in ("seq", "time", "session", "counted")} | {
            "ranks": self._ranks[: self._size].copy(),
            "predictions": self._predictions.copy(),
            "weights": self._weights.copy(),
        }

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self._size = len(state["seq"])
        self._held = np.zeros(self._size, _HELD)
        for name in ("seq", "time", "session", "counted"):
            self._held[name] = state[name]
        self._ranks = state["ranks"].copy()
        self._predictions = state["predictions"].copy()
        self._weights = state["weights"].copy()

    def _hold(self, clicks: np.ndarray, ranks: np.ndarray) -> None:
        if len(clicks):
            _merge(self._held, self._ranks, self._size, clicks, ranks)
            self._size += len(clicks)

    def _make_room(self, n_new: int) -> None:
        """Drops the sessions that have ended, and leaves as much room again as the others take."""
        held = self._held[: self._size]
        is_kept = held["time"] >= self._time - self._gap
        older = np.flatnonzero(~is_kept & (held["counted"] != _ALL_COUNTED))
        is_kept[older] = np.isin(held["session"][older], held["session"][is_kept])
        kept = np.flatnonzero(is_kept)
        self._size = len(kept)
        room = 2 * (self._size + n_new) + _LEAST_ROOM
        self._held = grown(self._held.take(kept), room)
        self._ranks = grown(self._ranks.take(kept, axis=0), room)

    def _tally(self, credits: Credits) -> None:
        models = np.arange(credits.ranks.shape[1])
        for outcome, (rows, weights) in enumerate(credits.by_outcome()):
            self._predictions[outcome] += len(rows)
            np.add.at(self._weights[outcome], (models, credits.ranks[rows]), np.rint(weights[:, None] * _WEIGHT_STEPS))


def _latest_clicks(session_ids: list[str], kinds: list[int]) -> list[int]:
    """For each outcome, the place among the batch's clicks of the last one that its session made before it."""
    latest: dict[str, int] = {}
    found: list[int] = []
    for row, session_id in enumerate(session_ids):
        if kinds[row] == VIEW:
            latest[session_id] = row - len(found)
        else:
            found.append(latest.get(session_id, _NO_CLICK))
    return found


@kernel
def _find_first_clicks(
    outcomes: np.ndarray, rows: np.ndarray, clicks: np.ndarray, starts: np.ndarray, ends: np.ndarray, gap: int
) -> None:
    """Sets `seq` in these rows of `outcomes`, from a session for each. One that has ended has no outcomes."""
    for i, row in enumerate(rows):
        outcome = outcomes[row]
        outcome["seq"] = _NO_CLICK
        if ends[i] > starts[i] and outcome["time"] - clicks[ends[i] - 1]["time"] <= gap:
            for click in clicks[starts[i] : ends[i]]:
                if click["item"] == outcome["item"]:
                    outcome["seq"] = click["seq"]
                    break


@kernel
def _merge(held: np.ndarray, held_ranks: np.ndarray, size: int, clicks: np.ndarray, ranks: np.ndarray) -> None:
    """Adds clicks, which are in order of `seq`, to the first `size` rows. `ranks` is empty for ungraded ones.

    It works from the end, so it moves only those rows that a faster worker has sent of later clicks.
    """
    old = size - 1
    for new in range(len(clicks) - 1, -1, -1):
        click = clicks[new]
        while old >= 0 and held[old]["seq"] > click["seq"]:
            held[old + new + 1] = held[old]
            for model in range(held_ranks.shape[1]):
                held_ranks[old + new + 1, model] = held_ranks[old, model]
            old -= 1
        row = held[old + new + 1]
        row["seq"] = click["seq"]
        row["time"] = click["time"]
        row["session"] = click["session"]
        row["counted"] = 0 if len(ranks) and not click["repeat"] else _ALL_COUNTED
        for model in range(held_ranks.shape[1]):
            held_ranks[old + new + 1, model] = ranks[new, model] if len(ranks) else MISS


@kernel
def _claim(held: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """Marks each outcome on its click, and gives that click's row. It gives _NO_CLICK if it was marked already."""
    rows = np.full(len(outcomes), _NO_CLICK)
    for i, outcome in enumerate(outcomes):
        row = np.searchsorted(held["seq"], outcome["seq"])
        bit = 1 << outcome["kind"]
        if row < len(held) and held[row]["seq"] == outcome["seq"] and not held[row]["counted"] & bit:
            held[row]["counted"] |= bit
            rows[i] = row
    return rows
