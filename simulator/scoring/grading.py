"""Holds each session's list until its next click arrives, then grades it."""

import numpy as np

from nextclick.recommenders.interface import RECENT_CLICKS
from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.ragged import grown
from nextclick.simulator.engine.engine import Answers
from nextclick.simulator.engine.kernels import brief_kernel
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.sessions import FOREVER
from nextclick.simulator.scoring.ranks import rank_of
from nextclick.simulator.scoring.steps import GRADE, Grades
from nextclick.simulator.stored import State

_LEAST_BLOCK = 64  # grades


class Grader:
    def __init__(self, n_models: int, rules: Rules, first_seq: int) -> None:
        self.reloads = 0
        """Those that graded no list. They are counted for every session, whether or not it was given lists."""
        self._reloads_from = FOREVER if rules.grades_reloads else first_seq  # an earlier click got no list to grade
        self._is_pending = np.zeros(0, np.bool_)  # by the session's row, as are the lists
        self._pending = np.zeros((0, n_models, rules.k), np.int32)
        self._block_used = 0
        self._start_block(0)
        self._no_grades = Grades(self._graded, [], self._served, self._ranks)

    def state(self) -> State:
        return {"reloads": self.reloads, "is_pending": self._is_pending.copy(), "pending": self._pending.copy()}

    def restore(self, state: State) -> None:
        self.reloads = state["reloads"]
        self._is_pending = state["is_pending"].copy()
        self._pending = state["pending"].copy()

    def grade(self, answers: Answers) -> Grades:
        """Grades the lists that were waiting for these clicks, and keeps the new lists for the next.

        It asks nothing of where a list came from, so lists from outside are graded as a model's are.
        """
        clicks = answers.clicks
        added = answers.added
        prefixes = added.prefixes
        size = len(added.rows)
        if added.n_rows > len(self._is_pending):
            self._is_pending = grown(self._is_pending, added.n_rows)
            self._pending = grown(self._pending, added.n_rows)
        first = self._block_used
        if first + size > len(self._graded):
            self._start_block(max(size, _LEAST_BLOCK))
            first = 0
        end, end_ungraded, reloads = _grade(
            prefixes.clicks,
            prefixes.starts,
            prefixes.ends,
            added.rows,
            clicks.scored,
            self._reloads_from,
            answers.asked,
            answers.lists,
            self._is_pending,
            self._pending,
            first,
            self._graded,
            self._served,
            self._ranks,
            self._ungraded,
        )
        self.reloads += reloads
        if end == end_ungraded == first:
            return self._no_grades
        self._block_used = first + size

        graded = self._graded[first:end]
        session_ids = clicks.sessions
        groups = clicks.groups
        if end - first < size:
            places = graded["seq"] - clicks.first_seq
            session_ids = list(map(session_ids.__getitem__, places.tolist()))
            groups = None if groups is None else groups[places]
        ungraded = self._ungraded[first:end_ungraded] if end_ungraded > first else self._no_grades.ungraded
        return Grades(graded, session_ids, self._served[first:end], self._ranks[first:end], ungraded, groups)

    def _start_block(self, size: int) -> None:
        """Small batches share a block, as a slice costs less than an array. Nothing in it is written twice."""
        _, n_models, k = self._pending.shape
        self._graded = np.empty(size, GRADE)
        self._served = np.empty((size, n_models, k), np.int32)
        self._ranks = np.empty((size, n_models), np.int16)
        self._ungraded = np.empty(size, GRADE)
        self._block_used = 0


@brief_kernel
def _grade(
    clicks: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    rows: np.ndarray,
    scored: np.ndarray,
    reloads_from: int,
    asked: np.ndarray,
    lists: np.ndarray,
    is_pending: np.ndarray,
    pending: np.ndarray,
    first: int,
    graded: np.ndarray,
    served: np.ndarray,
    ranks: np.ndarray,
    ungraded: np.ndarray,
) -> tuple[int, int, int]:
    """Goes click by click, since a batch can hold both a list and the click that grades it.

    It writes the last four arrays from `first` on. Returns the ends of the graded and the ungraded, and the reloads.
    """
    n_graded = first
    n_ungraded = first
    n_kept = 0
    reloads = 0
    for i in range(len(rows)):
        row = rows[i]
        target = clicks[ends[i] - 1]
        if ends[i] - starts[i] > 1:  # at a session's first click, what is pending in its row was another session's
            before = clicks[ends[i] - 2]
            is_reload = before["seq"] >= reloads_from and before["item"] == target["item"]
            reloads += is_reload
            if is_pending[row] and scored[i] and not is_reload:
                _describe(graded[n_graded], clicks, starts[i], ends[i])
                _copy_lists(pending, row, served, n_graded)
                for model in range(served.shape[1]):
                    ranks[n_graded, model] = rank_of(served[n_graded, model], target["item"])
                n_graded += 1
            else:
                _describe(ungraded[n_ungraded], clicks, starts[i], ends[i])
                n_ungraded += 1
        is_pending[row] = n_kept < len(asked) and asked[n_kept] == target["seq"]
        if is_pending[row]:
            _copy_lists(lists, n_kept, pending, row)
            n_kept += 1
    return n_graded, n_ungraded, reloads


@hot_kernel
def _describe(grade: np.void, clicks: np.ndarray, start: int, end: int) -> None:
    """The session's last click is the target."""
    target = clicks[end - 1]
    grade["seq"] = target["seq"]
    grade["time"] = target["time"]
    grade["target"] = target["item"]
    grade["asked"] = clicks[end - 2]["seq"]
    grade["session"] = clicks[start]["seq"]
    grade["position"] = end - start - 1
    grade["repeat"] = False
    for at in range(max(start, end - 1 - RECENT_CLICKS), end - 1):
        grade["repeat"] |= clicks[at]["item"] == target["item"]


@hot_kernel
def _copy_lists(source: np.ndarray, source_row: int, target: np.ndarray, target_row: int) -> None:
    for model in range(source.shape[1]):
        for place in range(source.shape[2]):
            target[target_row, model, place] = source[source_row, model, place]
