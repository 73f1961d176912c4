"""Steps on the rows of a table of vectors."""

import numpy as np

from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.kernels.instructions import prefetch

_CACHE_LINE = 64


@hot_kernel
def prefetch_row(table: np.ndarray, row: int) -> None:
    """Any row is safe, even one outside the table."""
    step = _CACHE_LINE // table.itemsize
    for column in range(0, table.shape[1] + step - 1, step):
        prefetch(table, row * table.shape[1] + column)


@hot_kernel
def copy_row(source: np.ndarray, target: np.ndarray) -> None:
    """Numba's own slice assignment is slow, both to compile and to run."""
    for place in range(len(source)):
        target[place] = source[place]
