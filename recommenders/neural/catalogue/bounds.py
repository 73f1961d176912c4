"""Upper bounds on inner products, from vectors rounded to a byte per unit.

With v' for a rounded vector, q . i <= q' . i' + |q| |i - i'| + |q - q'| |i'|.
"""

from typing import NamedTuple

import numpy as np

from nextclick.recommenders.kernels.compiler import compiled, kernel
from nextclick.recommenders.kernels.instructions import LANES
from nextclick.recommenders.neural.products import multiply

BLOCK = 2 * LANES
"""Items are laid out, and multiplied, this many at a time."""

_WORD = 4  # levels in an int32
_PART = 128  # units whose products are summed in 16 bits
_LONGEST = 175
"""The length of a part in steps. Rounding adds at most sqrt(_PART) / 2, so a product of two is under 2^15."""
_HIGHEST = 63
_RAISE = 64  # added to the items' levels, which `multiply` takes without a sign

_STEP, _LENGTH, _ERROR, _BIAS = range(4)
_FLOAT_ERROR = 2.0**-11
"""More than float32 can lose in a sum of 4,096 terms, as a share of their size."""


class Rounded(NamedTuple):
    levels: np.ndarray  # int8[n, units in whole words]: a vector is about its levels times its step
    terms: np.ndarray  # float32[n, 4]: the step, and upper bounds on either length, on the error and on the bias


class RoundedItems(NamedTuple):
    """The same, with neighbouring items side by side. A place with no item has NaN terms, which fail every test."""

    words: np.ndarray  # int32[blocks, words, BLOCK]
    terms: np.ndarray  # float32[blocks, 4, BLOCK]

    @classmethod
    def blank(cls, units: int) -> "RoundedItems":
        return cls(np.zeros((0, -(-units // _WORD), BLOCK), np.int32), np.zeros((0, 4, BLOCK), np.float32))

    def with_room(self, size: int) -> "RoundedItems":
        more = (0, -(-size // BLOCK) - len(self.words)), (0, 0), (0, 0)
        return RoundedItems(np.pad(self.words, more), np.pad(self.terms, more, constant_values=np.nan))

    def write(self, table: np.ndarray, rows: np.ndarray, places: np.ndarray) -> None:
        """`table` has a vector, then a bias, in each row."""
        levels, terms = rounded(table, rows)
        blocks, columns = np.divmod(places, BLOCK)
        self.words[blocks, :, columns] = (levels + _RAISE).view(np.int32)
        self.terms[blocks, :, columns] = terms


@compiled(fastmath={"reassoc", "contract", "nnan", "arcp"})
def rounded(table: np.ndarray, rows: np.ndarray) -> Rounded:
    units = table.shape[1] - 1
    levels = np.zeros((len(rows), -(-units // _WORD) * _WORD), np.int8)
    terms = np.empty((len(rows), 4), np.float32)
    for n, row in enumerate(rows):
        vector = table[row]
        bias = table[row, -1]
        step = np.float32(1e-30)
        for first in range(0, units, _PART):
            step = max(step, _least_step(vector[first : min(units, first + _PART)]))
        squares = error_squares = np.float32(0)
        for unit in range(units):
            level = np.rint(vector[unit] / step)
            levels[n, unit] = np.int32(level)
            squares += vector[unit] ** 2
            error_squares += (vector[unit] - level * step) ** 2
        length = np.sqrt(squares) + np.sqrt(error_squares)
        terms[n, _STEP] = step
        terms[n, _LENGTH] = length
        terms[n, _ERROR] = np.sqrt(error_squares) + _FLOAT_ERROR * length
        terms[n, _BIAS] = bias + _FLOAT_ERROR * abs(bias)
    return Rounded(levels, terms)


@compiled(_nrt=False, fastmath={"reassoc", "contract", "nnan"})
def _least_step(part: np.ndarray) -> np.float32:
    peak_bits = np.int32(0)  # sizes are in the order of their bits, whose maximum can be vectorised
    squares = np.float32(0)
    for unit in range(len(part)):
        peak_bits = max(peak_bits, np.float32(abs(part[unit])).view(np.int32))
        squares += part[unit] * part[unit]
    peak = np.int32(peak_bits).view(np.float32)
    return max(peak / np.float32(_HIGHEST), np.sqrt(squares) / np.float32(_LONGEST))


@compiled(fastmath={"contract"})
def upper_bounds(queries: Rounded, items: RoundedItems, first: int, end: int) -> np.ndarray:
    """float32[queries, places in the blocks from `first` to before `end`]."""
    n = len(queries.levels)
    bounds = np.empty((n, end - first, BLOCK), np.float32)
    products = np.empty((n, BLOCK), np.int32)
    words = queries.levels.view(np.int32)
    for start in range(0, queries.levels.shape[1], _PART):
        part = slice(start // _WORD, (start + _PART) // _WORD)
        excesses = _RAISE * _row_sums(queries.levels[:, start : start + _PART])
        for block in range(first, end):
            multiply(words[:, part], items.words[block, part], products)
            _add_part(products, excesses, queries.terms, items.terms[block], start == 0, bounds, block - first)
    return bounds.reshape(n, (end - first) * BLOCK)


@kernel
def _row_sums(levels: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(levels), np.int32)
    for row in range(len(levels)):
        sums[row] = levels[row].sum()
    return sums


@compiled(_nrt=False, fastmath={"contract"})
def _add_part(
    products: np.ndarray,
    excesses: np.ndarray,
    of_queries: np.ndarray,
    of_items: np.ndarray,
    is_first: bool,
    bounds: np.ndarray,
    block: int,
) -> None:
    for query in range(len(products)):
        excess = np.int32(excesses[query])
        step = of_queries[query, _STEP]
        length = of_queries[query, _LENGTH]
        error = of_queries[query, _ERROR]
        for item in range(BLOCK):
            if is_first:
                bound = of_items[_BIAS, item] + length * of_items[_ERROR, item] + error * of_items[_LENGTH, item]
            else:
                bound = bounds[query, block, item]
            product = np.float32(np.int16(products[query, item] - excess))
            bounds[query, block, item] = bound + product * step * of_items[_STEP, item]
