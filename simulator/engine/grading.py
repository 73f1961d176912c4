"""Holds each list until its session's next click arrives, then grades it."""

from itertools import compress

import numpy as np

from nextclick.recommenders.kernels.compiler import kernel
from nextclick.simulator.engine.messages import GRADE, Clicks, Grades
from nextclick.simulator.engine.session_store import Added
from nextclick.simulator.engine.window import Window


class Grader:
    def __init__(self, first_seq: int, n_models: int, k: int) -> None:
        self._made = Window(np.dtype(np.bool_), first_seq)
        self._lists = Window(np.dtype([("items", np.int32, (n_models, k))]), first_seq)

    def grade(self, clicks: Clicks, added: Added, asked: np.ndarray, lists: np.ndarray) -> Grades:
        """Files the lists made for rows `asked` of the batch, and grades those that its clicks answer."""
        self._made.extend(clicks.size)[asked] = True
        self._lists.extend(clicks.size)["items"][asked] = lists
        prefixes, previous, repeats = added
        is_graded, graded, served, ranks = _grade(
            *prefixes,
            previous - self._made.first,
            repeats,
            clicks.scored,
            self._made.records,
            self._lists.records.view(np.int32).reshape(-1, *lists.shape[1:]),
        )
        return Grades(graded, list(compress(clicks.visitors, is_graded.tolist())), served, ranks)

    def drop_before(self, seq: int) -> None:
        self._made.drop_before(seq)
        self._lists.drop_before(seq)


@kernel
def _grade(
    clicks: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    pending: np.ndarray,
    repeats: np.ndarray,
    scored: np.ndarray,
    made: np.ndarray,
    lists: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """`pending` is where each click's predecessor lies in `made` and `lists`, or negative."""
    size, (_, n_models, k) = len(starts), lists.shape
    is_graded, grades = np.zeros(size, np.bool_), np.empty(size, GRADE)
    served, ranks, n = np.empty((size, n_models, k), np.int32), np.zeros((size, n_models), np.int16), 0
    for i in range(size):
        if pending[i] < 0 or not made[pending[i]] or not scored[i]:
            continue
        is_graded[i], grade, target = True, grades[n], clicks[ends[i] - 1]
        grade["seq"], grade["time"], grade["target"] = target["seq"], target["time"], target["item"]
        grade["session"], grade["position"] = clicks[starts[i]]["seq"], ends[i] - starts[i] - 1
        grade["asked"], grade["repeat"] = clicks[ends[i] - 2]["seq"], repeats[i]
        for model in range(n_models):
            for place in range(k):
                served[n, model, place] = lists[pending[i], model, place]
                ranks[n, model] += (place + 1) * (served[n, model, place] == target["item"])
        n += 1
    return is_graded, grades[:n], served[:n], ranks[:n]
