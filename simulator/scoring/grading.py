"""Holds each session's list until its next click arrives, then grades it."""

from itertools import compress

import numpy as np

from nextclick.recommenders.kernels.compiler import hot_kernel, kernel
from nextclick.recommenders.ragged import grown
from nextclick.simulator.engine.engine import Answers
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.scoring.ranks import rank_of
from nextclick.simulator.scoring.steps import GRADE, Grades
from nextclick.simulator.stored import State


class Grader:
    def __init__(self, n_models: int, rules: Rules, first_seq: int) -> None:
        self.reloads = 0
        """Those that graded no list. They are counted for every session, whether or not it was given lists."""
        self._grades_reloads = rules.grades_reloads
        self._first_seq = first_seq
        self._is_pending = np.zeros(0, np.bool_)  # by the session's row, as are the lists
        self._pending = np.zeros((0, n_models, rules.k), np.int32)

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
        self._is_pending = grown(self._is_pending, added.n_rows)
        self._pending = grown(self._pending, added.n_rows)
        scored = clicks.scored
        if not self._grades_reloads:
            scored, reloads = _without_reloads(*added.prefixes, self._first_seq, scored)
            self.reloads += reloads
        is_graded, graded, ungraded, served, ranks = _grade(
            *added.prefixes,
            added.rows,
            added.repeats,
            scored,
            answers.asked,
            answers.lists,
            self._is_pending,
            self._pending,
        )
        session_ids = list(compress(clicks.sessions, is_graded.tolist()))
        groups = None if clicks.groups is None else clicks.groups[is_graded]
        return Grades(graded, session_ids, served, ranks, ungraded, groups)


@kernel
def _without_reloads(
    clicks: np.ndarray, starts: np.ndarray, ends: np.ndarray, first_seq: int, scored: np.ndarray
) -> tuple[np.ndarray, int]:
    """A copy of `scored` with the reloads cleared, and their count. A click before `first_seq` got no list to grade."""
    kept = np.empty(len(starts), np.bool_)
    reloads = 0
    for i, end in enumerate(ends):
        follows_a_list = end - starts[i] > 1 and clicks[end - 2]["seq"] >= first_seq
        is_reload = follows_a_list and clicks[end - 2]["item"] == clicks[end - 1]["item"]
        kept[i] = scored[i] and not is_reload
        reloads += is_reload
    return kept, reloads


@kernel
def _grade(
    clicks: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    rows: np.ndarray,
    repeats: np.ndarray,
    scored: np.ndarray,
    asked: np.ndarray,
    lists: np.ndarray,
    is_pending: np.ndarray,
    pending: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Goes click by click, since a batch can hold both a list and the click that grades it."""
    size = len(starts)
    _, n_models, k = lists.shape
    is_graded = np.zeros(size, np.bool_)
    grades = np.empty(size, GRADE)
    ungraded = np.empty(size, GRADE)
    served = np.empty((size, n_models, k), np.int32)
    ranks = np.empty((size, n_models), np.int16)
    n_graded = 0
    n_ungraded = 0
    n_kept = 0
    for i, row in enumerate(rows):
        session = clicks[starts[i] : ends[i]]
        # At a session's first click, what is pending in its row was another session's.
        if len(session) > 1 and is_pending[row] and scored[i]:
            is_graded[i] = True
            _describe(grades[n_graded], session, repeats[i])
            _copy_lists(pending, row, served, n_graded)
            for model in range(n_models):
                ranks[n_graded, model] = rank_of(served[n_graded, model], session[-1]["item"])
            n_graded += 1
        elif len(session) > 1:
            _describe(ungraded[n_ungraded], session, repeats[i])
            n_ungraded += 1
        is_pending[row] = n_kept < len(asked) and asked[n_kept] == i
        if is_pending[row]:
            _copy_lists(lists, n_kept, pending, row)
            n_kept += 1
    return is_graded, grades[:n_graded], ungraded[:n_ungraded], served[:n_graded], ranks[:n_graded]


@hot_kernel
def _describe(grade: np.void, session: np.ndarray, is_repeat: bool) -> None:
    """The session's last click is the target."""
    grade["seq"] = session[-1]["seq"]
    grade["time"] = session[-1]["time"]
    grade["target"] = session[-1]["item"]
    grade["asked"] = session[-2]["seq"]
    grade["session"] = session[0]["seq"]
    grade["position"] = len(session) - 1
    grade["repeat"] = is_repeat


@hot_kernel
def _copy_lists(source: np.ndarray, source_row: int, target: np.ndarray, target_row: int) -> None:
    for model in range(source.shape[1]):
        for place in range(source.shape[2]):
            target[target_row, model, place] = source[source_row, model, place]
