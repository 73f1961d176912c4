"""What intervals need beyond a run's totals: each list's ranks, with its session."""

from typing import NamedTuple

import numpy as np
import polars as pl

from nextclick.recommenders.interface import NO_ITEM
from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.ragged import grown
from nextclick.simulator.events.batch import CART, KINDS, PURCHASE
from nextclick.simulator.events.vocabulary import Vocabulary
from nextclick.simulator.protocol.groups import group_columns
from nextclick.simulator.protocol.plan import Plan
from nextclick.simulator.scoring.attribution import Credits
from nextclick.simulator.scoring.intervals import Estimate, Sample
from nextclick.simulator.scoring.long_sessions import FEWEST_LISTS
from nextclick.simulator.scoring.outcomes import OUTCOME_COLUMNS
from nextclick.simulator.scoring.steps import Grades

# Sessions are stored from 1, so that fresh memory means "none".
_NO_SESSION = 0
_SEVERAL_SESSIONS = -1


class GradedLists(NamedTuple):
    """A run's graded lists, in order of session and then of `seq`."""

    sample: Sample
    seqs: np.ndarray  # int64[n], the targets'
    ranks: dict[str, np.ndarray]  # int16[n], by model
    repeats: np.ndarray  # bool[n]: the session had clicked the target before
    targets: pl.DataFrame  # `time`, and the columns of `Evidence.columns`


class Evidence:
    """Each list has the place of its target's `seq`, so the order in which grades arrive changes nothing."""

    def __init__(self, plan: Plan, models: list[str], vocabulary: Vocabulary) -> None:
        self._first_seq = plan.first_seq
        self._models = models
        self._item_ids = vocabulary.ids
        self._item_popularity = vocabulary.history_clicks / vocabulary.history_clicks.max()
        self._sessions = np.zeros(plan.clicks, np.int32)
        self._repeats = np.zeros(plan.clicks, np.bool_)
        self._times = np.zeros(plan.clicks, np.int64)
        self._group_names = plan.groups
        self._groups = np.zeros(plan.clicks if plan.groups else 0, np.int32)
        self._has_outcome = np.zeros((len(KINDS), plan.clicks if plan.outcomes else 0), np.bool_)
        self._prices = np.full(plan.clicks if plan.outcomes else 0, np.nan)
        self._session_ids: dict[int, str] = {}  # by session, only for those long enough to be named in a verdict
        self._ranks = np.zeros((plan.clicks, len(models)), np.int16)
        self._popularity = np.zeros((plan.clicks, len(models)), np.float32)
        self._listed_in = np.zeros((0, len(models)), np.int32)  # by item: the one session whose lists have held it

    def add(self, grades: Grades) -> None:
        self._listed_in = grown(self._listed_in, len(self._item_ids))
        records = (self._sessions, self._times, self._repeats, self._ranks, self._popularity, self._listed_in)
        _record(grades.clicks, grades.lists, grades.ranks, self._first_seq, self._item_popularity, *records)
        if self._group_names and grades.groups is not None:
            self._groups[grades.clicks["seq"] - self._first_seq] = grades.groups
        late = np.flatnonzero(grades.clicks["position"] >= FEWEST_LISTS)
        if len(late):
            sessions, firsts = np.unique(grades.clicks["session"][late], return_index=True)
            for session, row in zip(sessions.tolist(), late[firsts].tolist(), strict=True):
                self._session_ids[session + 1] = grades.sessions[row]

    def add_outcomes(self, credits: Credits | None) -> None:
        """As the scoreboard has counted them."""
        if credits is not None:
            outcomes = credits.outcomes
            rows = outcomes["seq"] - self._first_seq
            self._has_outcome[outcomes["kind"], rows] = True
            is_purchase = outcomes["kind"] == PURCHASE
            self._prices[rows[is_purchase]] = outcomes["price"][is_purchase]

    def columns(self, seqs: np.ndarray) -> list[pl.Series]:
        """For these graded clicks: the `OUTCOME_COLUMNS` if the log has outcomes, and their group in each breakdown."""
        rows = seqs - self._first_seq
        columns = group_columns(self._group_names, self._groups[rows]) if self._group_names else []
        if len(self._prices):
            values = (self._has_outcome[CART, rows], self._has_outcome[PURCHASE, rows], self._prices[rows])
            columns = [*pl.DataFrame(values, OUTCOME_COLUMNS, orient="col").fill_nan(None), *columns]
        return columns

    def session_id_of(self, session: int) -> str:
        """The user's id for a long session of `graded_lists().sample`."""
        return self._session_ids[session]

    def graded_lists(self) -> GradedLists:
        rows = np.flatnonzero(self._sessions)
        rows = rows[np.argsort(self._sessions[rows], kind="stable")]
        ranks = {name: self._ranks[rows, model] for model, name in enumerate(self._models)}
        seqs = rows + self._first_seq
        targets = pl.DataFrame([pl.Series("time", self._times[rows]), *self.columns(seqs)])
        return GradedLists(Sample(self._sessions[rows]), seqs, ranks, self._repeats[rows], targets)

    def popularity(self, model: int, graded: GradedLists) -> Estimate:
        return graded.sample.mean(self._popularity[graded.seqs - self._first_seq, model])

    def coverage(self, model: int, graded: GradedLists, n_items: int) -> Estimate:
        """Leaving a session out loses the items that were listed for it alone. One that nobody clicked is no item."""
        sessions = graded.sample.ids
        listed_in = self._listed_in[:n_items, model]
        alone = np.bincount(np.searchsorted(sessions, listed_in[listed_in > 0]), minlength=len(sessions))
        return Estimate.around(int(np.count_nonzero(listed_in)) / n_items, -alone / n_items)


@hot_kernel
def _record(
    clicks: np.ndarray,
    lists: np.ndarray,
    new_ranks: np.ndarray,
    first_seq: int,
    item_popularity: np.ndarray,
    sessions: np.ndarray,
    times: np.ndarray,
    repeats: np.ndarray,
    ranks: np.ndarray,
    popularity: np.ndarray,
    listed_in: np.ndarray,
) -> None:
    for grade in range(len(clicks)):
        row = clicks[grade]["seq"] - first_seq
        session = clicks[grade]["session"] + 1
        if not 0 <= row < len(sessions):
            raise IndexError("a graded click lies outside the run's plan")
        sessions[row] = session
        times[row] = clicks[grade]["time"]
        repeats[row] = clicks[grade]["repeat"]
        for model in range(lists.shape[1]):
            length = 0
            total = 0.0
            for item in lists[grade, model]:
                if item != NO_ITEM:
                    length += 1
                    total += item_popularity[item] if item < len(item_popularity) else 0
                    earlier = listed_in[item, model]
                    if earlier != _SEVERAL_SESSIONS:  # which is rare, so that most items cost no store
                        is_alone = earlier in (_NO_SESSION, session)
                        listed_in[item, model] = session if is_alone else _SEVERAL_SESSIONS
            ranks[row, model] = new_ranks[grade, model]
            popularity[row, model] = total / max(1, length)
