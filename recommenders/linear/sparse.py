"""Sparse rows, and the sums of them that both fitting and queries make."""

from typing import NamedTuple

import numpy as np

from nextclick.recommenders.kernels.compiler import hot_kernel


class SparseRows(NamedTuple):
    """Row r has `values[starts[r]:starts[r + 1]]`, in the columns at the same places of `columns`."""

    starts: np.ndarray  # int64[rows + 1]
    columns: np.ndarray  # int32[entries]
    values: np.ndarray  # float32[entries]


class SparseSum(NamedTuple):
    """A vector that remembers which columns were added to, so that reading and clearing it skip the rest."""

    totals: np.ndarray  # float64[columns]
    is_touched: np.ndarray  # bool[columns]
    touched: np.ndarray  # int32[columns + 1], of which the first `n_touched[0]` are in use
    n_touched: np.ndarray  # int64[1]

    @classmethod
    def of(cls, columns: int) -> "SparseSum":
        return cls(np.zeros(columns), np.zeros(columns, bool), np.zeros(columns + 1, np.int32), np.zeros(1, np.int64))


@hot_kernel
def add(vector: SparseSum, column: int, value: float) -> None:
    vector.totals[column] += value
    vector.touched[vector.n_touched[0]] = column
    vector.n_touched[0] += not vector.is_touched[column]
    vector.is_touched[column] = True


@hot_kernel
def add_row(vector: SparseSum, rows: SparseRows, row: int, factor: float) -> None:
    """Does what `add` does for each entry of a row. The count stays in a register, which is faster."""
    count = vector.n_touched[0]
    for place in range(rows.starts[row], rows.starts[row + 1]):
        column = np.uint32(rows.columns[place])
        vector.totals[column] += factor * rows.values[place]
        vector.touched[count] = column
        count += not vector.is_touched[column]
        vector.is_touched[column] = True
    vector.n_touched[0] = count


@hot_kernel
def clear(vector: SparseSum) -> None:
    for column in vector.touched[: vector.n_touched[0]]:
        vector.totals[column] = 0
        vector.is_touched[column] = False
    vector.n_touched[0] = 0
