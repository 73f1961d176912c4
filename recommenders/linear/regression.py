"""SLIST's ridge regression: builds the normal equations A B = R, and solves them for one row of B at a time.

With x, u, e and y as in `Slist`, and sums over sessions of weight w:

    A = sum of w * (alpha * u'u + (1 - alpha) * sum over clicks of e'e) + reg * I
    R = sum of w * (alpha * u'x + (1 - alpha) * sum over clicks of e'y)

Both are sparse: an entry needs two items that share a session. The diagonal of A is heavy, so each row of its
inverse has few entries that matter, and Gauss-Seidel steps find them without ever holding an items x items matrix.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from nextclick.recommenders.kernels.compiler import hot_kernel, kernel
from nextclick.recommenders.kernels.ranking import item_key, item_of_key, select_largest
from nextclick.recommenders.linear.sparse import SparseRows, SparseSum, add, add_row, clear
from nextclick.recommenders.linear.training_set import TrainingSet
from nextclick.recommenders.threads import run_shares

TOLERANCE = 1e-3
"""A row of B is solved once no residual exceeds this share of the row's largest weight."""

_MAX_SWEEPS = 100
_ROWS_PER_REPORT = 1024


class NormalEquations(NamedTuple):
    gram: SparseRows  # A
    targets: SparseRows  # R, with the same `starts` and `columns`
    diagonal: np.ndarray  # float64[items], of A


def normal_equations(data: TrainingSet, alpha: float, reg: float, by_distance: np.ndarray) -> NormalEquations:
    """`by_distance[d]` is the weight in y of a click that comes d clicks after the next one."""
    n_items = len(data.items)
    lengths = np.diff(data.starts)
    # The pages past the last distinct pair are never written, and so take no memory.
    capacity = min(int((lengths**2).sum()), n_items**2)
    gram = SparseRows(np.zeros(n_items + 1, np.int64), np.empty(capacity, np.int32), np.empty(capacity, np.float32))
    equations = NormalEquations(gram, gram._replace(values=np.empty(capacity, np.float32)), np.zeros(n_items))

    by_item = np.argsort(data.clicked, kind="stable")
    sessions_by_item = np.repeat(np.arange(len(lengths)), lengths)[by_item]
    item_starts = np.append(0, np.cumsum(np.bincount(data.clicked, minlength=n_items)))
    sums = (SparseSum.of(n_items), SparseSum.of(n_items), SparseSum.of(n_items))
    _fill_equations(equations, data, sessions_by_item, item_starts, float(alpha), float(reg), by_distance, *sums)
    return equations


@hot_kernel
def _fill_equations(
    equations: NormalEquations,
    data: TrainingSet,
    sessions_by_item: np.ndarray,
    item_starts: np.ndarray,
    alpha: float,
    reg: float,
    by_distance: np.ndarray,
    gram_row: SparseSum,
    target_row: SparseSum,
    distinct: SparseSum,
) -> None:
    for item in range(len(data.items)):
        add(gram_row, item, reg)
        previous = -1
        for session in sessions_by_item[item_starts[item] : item_starts[item + 1]]:
            if session != previous:
                clicked = data.clicked[data.starts[session] : data.starts[session + 1]]
                weight = data.weights[session]
                _add_similarity(gram_row, target_row, clicked, alpha * weight, distinct)
                _add_transitions(gram_row, target_row, clicked, (1 - alpha) * weight, item, by_distance)
            previous = session
        _store_row(equations, item, gram_row, target_row)
        clear(gram_row)
        clear(target_row)


@hot_kernel
def _add_similarity(
    gram_row: SparseSum, target_row: SparseSum, clicked: np.ndarray, weight: float, distinct: SparseSum
) -> None:
    """Adds a session's u'u and u'x, whose rows are the same for each item in it."""
    for other in clicked:
        add(distinct, other, 1.0)
    size = distinct.n_touched[0]
    for other in distinct.touched[:size]:
        add(gram_row, other, weight / size**2)
        add(target_row, other, weight / size)
    clear(distinct)


@hot_kernel
def _add_transitions(
    gram_row: SparseSum, target_row: SparseSum, clicked: np.ndarray, weight: float, item: int, by_distance: np.ndarray
) -> None:
    """Adds e'e and e'y for each of a session's clicks on the item that has a click after it."""
    for place in range(len(clicked) - 1):
        if clicked[place] == item:
            add(gram_row, item, weight)
            for distance, later in enumerate(clicked[place + 1 :]):
                add(target_row, later, weight * by_distance[distance])


@hot_kernel
def _store_row(equations: NormalEquations, item: int, gram_row: SparseSum, target_row: SparseSum) -> None:
    place = equations.gram.starts[item]
    for column in gram_row.touched[: gram_row.n_touched[0]]:
        equations.gram.columns[place] = column
        equations.gram.values[place] = gram_row.totals[column]
        equations.targets.values[place] = target_row.totals[column]
        place += 1
    equations.gram.starts[item + 1] = place
    equations.diagonal[item] = gram_row.totals[item]


def solve(equations: NormalEquations, row_size: int, threads: int, progress: Callable[[float], None]) -> SparseRows:
    """The `row_size` weights of greatest magnitude in each row of B. The threads have no effect on the result."""
    n_items = len(equations.diagonal)
    columns = np.zeros((n_items, row_size), np.int32)
    values = np.zeros((n_items, row_size), np.float32)

    def solve_share(items: np.ndarray, share: int) -> None:
        sums = (SparseSum.of(n_items), SparseSum.of(n_items), SparseSum.of(n_items))
        _solve_rows(equations, items[share::threads].copy(), TOLERANCE, columns, values, *sums)

    for first in range(0, n_items, _ROWS_PER_REPORT):
        progress(first / n_items)
        run_shares(partial(solve_share, np.arange(first, min(first + _ROWS_PER_REPORT, n_items))), threads)
    is_used = values != 0
    return SparseRows(np.append(0, np.cumsum(is_used.sum(axis=1))), columns[is_used], values[is_used])


@kernel
def _solve_rows(
    equations: NormalEquations,
    items: np.ndarray,
    tolerance: float,
    columns: np.ndarray,
    values: np.ndarray,
    residual: SparseSum,
    inverse_row: SparseSum,
    row: SparseSum,
) -> None:
    keys = np.empty(len(equations.diagonal), np.int64)
    targets = equations.targets
    for item in items:
        # R's row over A's diagonal is a first estimate of the row, and so gives its scale.
        scale = targets.values[targets.starts[item] : targets.starts[item + 1]].max() / equations.diagonal[item]
        _invert_row(equations, item, tolerance * min(scale, 1.0), residual, inverse_row)
        for other in inverse_row.touched[: inverse_row.n_touched[0]]:
            add_row(row, targets, other, inverse_row.totals[other])
        _keep_largest(row, keys, columns[item], values[item])
        clear(inverse_row)
        clear(row)


@hot_kernel
def _invert_row(
    equations: NormalEquations, item: int, threshold: float, residual: SparseSum, inverse_row: SparseSum
) -> None:
    """Solves A p = e for an item's one-hot e, by Gauss-Seidel steps on the residuals above the threshold.

    They converge in any order, because A is symmetric and positive definite.
    """
    add(residual, item, 1.0)
    for _ in range(_MAX_SWEEPS):
        is_solved = True
        for other in residual.touched[: residual.n_touched[0]]:
            if abs(residual.totals[other]) > threshold:
                step = residual.totals[other] / equations.diagonal[other]
                add(inverse_row, other, step)
                add_row(residual, equations.gram, other, -step)
                is_solved = False
        if is_solved:
            break
    clear(residual)


@hot_kernel
def _keep_largest(row: SparseSum, keys: np.ndarray, columns: np.ndarray, values: np.ndarray) -> None:
    count = row.n_touched[0]
    for place, column in enumerate(row.touched[:count]):
        keys[place] = item_key(abs(row.totals[column]), column)
    for place in range(select_largest(keys[:count], len(columns))):
        columns[place] = item_of_key(keys[place])
        values[place] = row.totals[columns[place]]
