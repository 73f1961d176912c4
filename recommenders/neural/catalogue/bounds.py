"""Upper bounds on inner products, from vectors rounded to a byte per unit.

With v' for a rounded vector, q . i <= q' . i' + |q| |i - i'| + |q - q'| |i'|.
"""

from typing import NamedTuple

import numpy as np
import torch

from nextclick.recommenders.kernels.compiler import compiled
from nextclick.recommenders.kernels.instructions import LANES
from nextclick.recommenders.neural.hardware import multiplies_bytes

_STEP, _LENGTH, _ERROR, _BIAS = range(4)
_FLOAT_ERROR = 2.0**-11
"""More than float32 can lose in a sum of 4,096 terms, as a share of their size."""


class Rounded(NamedTuple):
    levels: np.ndarray  # [n, units], whole numbers: a vector is about its levels times its step
    terms: np.ndarray  # float32[4, n]: the step, and upper bounds on either length, on the error and on the bias

    @classmethod
    def blank(cls, size: int, table: np.ndarray) -> "Rounded":
        """Room for `size` rows of a table that has a vector, then a bias, in each."""
        columns = max(2, table.shape[1] - 1)  # torch's product misreads a transposed single column
        levels = np.zeros((size, columns), np.int8 if multiplies_bytes() else np.float32)
        return cls(levels, np.zeros((4, size), np.float32))

    @classmethod
    def of(cls, table: np.ndarray) -> "Rounded":
        rows = np.arange(len(table))
        rounded = cls.blank(len(table), table)
        rounded.write(table, rows, rows)
        return rounded

    def with_room(self, size: int) -> "Rounded":
        more = size - len(self.levels)
        return Rounded(np.pad(self.levels, ((0, more), (0, 0))), np.pad(self.terms, ((0, 0), (0, more))))

    def write(self, table: np.ndarray, rows: np.ndarray, places: np.ndarray) -> None:
        _round(table, rows, places, self.levels, self.terms)


def upper_bounds(queries: Rounded, items: Rounded, tile: slice) -> np.ndarray:
    """float32[queries, items in the tile], padded to whole LANES with NaN, which fails every comparison."""
    multiply = torch._int_mm if items.levels.dtype == np.int8 else torch.mm
    products = multiply(torch.from_numpy(queries.levels), torch.from_numpy(items.levels[tile]).T).numpy()
    bounds = np.empty((len(products), -(-products.shape[1] // LANES) * LANES), np.float32)
    _write_bounds(products, queries.terms, items.terms, tile.start, bounds)
    return bounds


@compiled(_nrt=False, fastmath={"reassoc", "contract", "nnan"})
def _round(table: np.ndarray, rows: np.ndarray, places: np.ndarray, levels: np.ndarray, terms: np.ndarray) -> None:
    for use, row in enumerate(rows):
        n = places[use]
        vector = table[row]
        bias = table[row, -1]
        peak = np.float32(1e-30)
        for unit in range(len(vector) - 1):
            peak = max(peak, abs(vector[unit]))
        step = peak / np.float32(127)
        squares = error_squares = np.float32(0)
        for unit in range(len(vector) - 1):
            levels[n, unit] = level = np.rint(vector[unit] / step)
            squares += vector[unit] ** 2
            error_squares += (vector[unit] - level * step) ** 2
        length = np.sqrt(squares) + np.sqrt(error_squares)
        terms[_STEP, n] = step
        terms[_LENGTH, n] = length
        terms[_ERROR, n] = np.sqrt(error_squares) + _FLOAT_ERROR * length
        terms[_BIAS, n] = bias + _FLOAT_ERROR * abs(bias)


@compiled(_nrt=False, fastmath={"contract"})
def _write_bounds(
    products: np.ndarray, of_queries: np.ndarray, of_items: np.ndarray, first: int, bounds: np.ndarray
) -> None:
    width = products.shape[1]
    steps = of_items[_STEP, first:]
    lengths = of_items[_LENGTH, first:]
    errors = of_items[_ERROR, first:]
    biases = of_items[_BIAS, first:]
    for query in range(len(products)):
        step = of_queries[_STEP, query]
        length = of_queries[_LENGTH, query]
        error = of_queries[_ERROR, query]
        for item in range(width):
            rounded = np.float32(products[query, item]) * step * steps[item] + biases[item]
            bounds[query, item] = rounded + length * errors[item] + error * lengths[item]
        bounds[query, width:] = np.nan
