"""Holds each session's list until its next click arrives, then grades it."""

from itertools import compress

import numpy as np

from nextclick.recommenders.kernels.compiler import kernel
from nextclick.recommenders.ragged import grown
from nextclick.simulator.engine.messages import GRADE, Clicks, Grades
from nextclick.simulator.engine.session_store import Added
from nextclick.simulator.rules import Rules


class Grader:
    def __init__(self, n_models: int, rules: Rules, first_seq: int) -> None:
        self.reloads = 0
        """Those that graded no list. They are counted for every session, whether or not it was given lists."""
        self._grades_reloads = rules.grades_reloads
        self._first_seq = first_seq
        self._is_pending = np.zeros(0, np.bool_)  # by the session's row, as are the lists
        self._pending = np.zeros((0, n_models, rules.k), np.int32)

    def grade(self, clicks: Clicks, added: Added, asked: np.ndarray, lists: np.ndarray) -> Grades:
        """Grades the lists that the batch's clicks answer, and files those made for its clicks `asked`."""
        self._is_pending, self._pending = grown(self._is_pending, added.n_rows), grown(self._pending, added.n_rows)
        scored = clicks.scored
        if not self._grades_reloads:
            scored, reloads = _without_reloads(*added.prefixes, self._first_seq, scored)
            self.reloads += reloads
        is_graded, graded, served, ranks = _grade(
            *added.prefixes, added.rows, added.repeats, scored, asked, lists, self._is_pending, self._pending
        )
        return Grades(graded, list(compress(clicks.visitors, is_graded.tolist())), served, ranks)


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
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    size, (_, n_models, k) = len(starts), lists.shape
    is_graded, grades = np.zeros(size, np.bool_), np.empty(size, GRADE)
    served, ranks = np.empty((size, n_models, k), np.int32), np.zeros((size, n_models), np.int16)
    n_graded, n_filed = 0, 0
    for i, row in enumerate(rows):
        position = ends[i] - starts[i] - 1
        if position and is_pending[row] and scored[i]:  # at a first click, what is pending was another session's
            is_graded[i], grade, target = True, grades[n_graded], clicks[ends[i] - 1]
            grade["seq"], grade["time"], grade["target"] = target["seq"], target["time"], target["item"]
            grade["session"], grade["position"] = clicks[starts[i]]["seq"], position
            grade["asked"], grade["repeat"] = clicks[ends[i] - 2]["seq"], repeats[i]
            for model in range(n_models):
                for place in range(k):
                    served[n_graded, model, place] = pending[row, model, place]
                    ranks[n_graded, model] += (place + 1) * (pending[row, model, place] == target["item"])
            n_graded += 1
        is_pending[row] = n_filed < len(asked) and asked[n_filed] == i
        if is_pending[row]:
            for model in range(n_models):
                for place in range(k):
                    pending[row, model, place] = lists[n_filed, model, place]
            n_filed += 1
    return is_graded, grades[:n_graded], served[:n_graded], ranks[:n_graded]
