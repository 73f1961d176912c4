"""Adagrad with momentum, which touches only the rows that a step used."""

from functools import cached_property

import numpy as np
import torch

from nextclick.recommenders.kernels.compiler import compiled, hot_kernel
from nextclick.recommenders.kernels.rows import prefetch_row
from nextclick.recommenders.neural.tables import ROWS_AHEAD, zeros

EPSILON = 1e-6


class Adagrad:
    """For each row used: squares += g^2; velocity = momentum * velocity - rate * g / sqrt(squares + EPSILON)."""

    def __init__(self, matrix: torch.Tensor, rate: float, momentum: float = 0.0) -> None:
        self._matrix = matrix
        self.rate = rate
        self._momentum = momentum
        rows, columns = matrix.shape
        self._squares = zeros(rows, columns, matrix.device)
        self._velocity = zeros(rows if momentum else 0, columns, matrix.device)
        self._every_row = torch.arange(len(matrix), device=matrix.device)
        self._first_use = np.full(len(matrix), -1, np.int32)

    def step(self, gradients: torch.Tensor, rows: torch.Tensor | None = None) -> None:
        """Takes a gradient for each of `rows`, which may repeat, or for every row. It overwrites `gradients`."""
        rows = self._every_row if rows is None else rows
        if self._matrix.is_cpu:
            self.step_fused(gradients, rows)
        else:
            self.step_portable(gradients, rows)

    def step_portable(self, gradients: torch.Tensor, rows: torch.Tensor) -> None:
        rows, places = rows.unique(return_inverse=True)
        total = torch.zeros_like(gradients[: len(rows)]).index_put_((places,), gradients, accumulate=True)
        self._squares[rows] += total.square()
        change = total * -self.rate * (self._squares[rows] + EPSILON).rsqrt()
        if self._momentum:
            self._velocity[rows] = change = self._momentum * self._velocity[rows] + change
        self._matrix[rows] += change

    def step_fused(self, gradients: torch.Tensor, rows: torch.Tensor) -> None:
        """The same in one pass over memory, and many times faster on a CPU."""
        _step(gradients.numpy(), rows.numpy(), self._first_use, *self._arrays, self.rate, self._momentum)

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self._matrix.numpy(), self._squares.numpy(), self._velocity.numpy()


@hot_kernel
def _sum_repeats(gradients: np.ndarray, rows: np.ndarray, first_use: np.ndarray) -> None:
    """Adds the gradients of a repeated row to its first one, whose place is left in `first_use[row]`."""
    for use, row in enumerate(rows):
        if first_use[row] < 0:
            first_use[row] = use
        else:
            total = gradients[first_use[row]]
            part = gradients[use]
            for column in range(len(total)):
                total[column] += part[column]


@compiled(_nrt=False, fastmath={"afn", "arcp", "contract", "reassoc", "ninf"})
def _step(
    gradients: np.ndarray,
    rows: np.ndarray,
    first_use: np.ndarray,
    matrix: np.ndarray,
    squares: np.ndarray,
    velocity: np.ndarray,
    rate: float,
    momentum: float,
) -> None:
    _sum_repeats(gradients, rows, first_use)
    for use, row in enumerate(rows):
        soon = rows[min(use + ROWS_AHEAD, len(rows) - 1)]
        prefetch_row(matrix, soon)
        prefetch_row(squares, soon)
        if momentum:
            prefetch_row(velocity, soon)
        if first_use[row] == use:
            first_use[row] = -1
            for column in range(matrix.shape[1]):
                gradient = gradients[use, column]
                square = squares[row, column] + gradient * gradient
                squares[row, column] = square
                change = np.float32(-rate) * gradient / np.sqrt(square + np.float32(EPSILON))
                if momentum:
                    change += np.float32(momentum) * velocity[row, column]
                    velocity[row, column] = change
                matrix[row, column] += change
