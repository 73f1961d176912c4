"""Matrix products of the sizes that a training step has.

A BLAS first copies both factors into a layout of its own, which does not pay when one side is as short as a batch.
"""

import numpy as np
import torch
from torch import Tensor

from nextclick.recommenders.kernels.compiler import hot_kernel, kernel
from nextclick.recommenders.neural.tiles import HAS_AVX2, TILE_COLUMNS, TILE_ROWS, multiply_strip, multiply_tile

DEPTH = 128
"""Longer sums are taken this many terms at a time, so that their factors stay in the cache."""


def product(left: Tensor, right: Tensor, out: Tensor | None = None) -> Tensor:
    """`left @ right`, with no gradient. It is fastest when `right` is contiguous, and `out` has to be."""
    rows = left.shape[0]
    columns = right.shape[1]
    if not (HAS_AVX2 and left.is_cpu and left.dtype == torch.float32 and columns >= TILE_COLUMNS):
        return left @ right if out is None else out.copy_(left @ right)
    result = np.empty((rows, columns), np.float32) if out is None else out.numpy()
    _multiply_in_parts(left.numpy(), np.ascontiguousarray(right.numpy()), result)
    return torch.from_numpy(result)


@kernel
def _multiply_in_parts(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    multiply(left[:, :DEPTH], right[:DEPTH], out)
    if len(right) > DEPTH:
        part = np.empty_like(out)
        for first in range(DEPTH, len(right), DEPTH):
            multiply(left[:, first : first + DEPTH], right[first : first + DEPTH], part)
            for row in range(len(out)):
                for column in range(out.shape[1]):
                    out[row, column] += part[row, column]


@hot_kernel
def multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """`out[:] = left @ right`, for a `right` of at least TILE_COLUMNS. The last tile each way overlaps the one before.

    Every sum is taken in order, so a row's result does not depend on the other rows.
    """
    rows = len(left)
    columns = right.shape[1]
    height = TILE_ROWS if rows >= TILE_ROWS else 1
    for row in range(0, rows, height):
        for column in range(0, columns, TILE_COLUMNS):
            if height == 1:
                multiply_strip(left, right, out, row, min(column, columns - TILE_COLUMNS))
            else:
                multiply_tile(left, right, out, min(row, rows - height), min(column, columns - TILE_COLUMNS))
