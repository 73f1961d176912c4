"""RMSProp with one running sum per row, so that its state is a hundredth of the size of the weights."""

import numpy as np

from nextclick.recommenders.kernels.compiler import compiled

DECAY = 0.9999
"""Adagrad's sums only grow, so in a run without an end it would stop learning."""

EPSILON = 0.1
"""Large, so that an item that was only a poor negative barely moves."""


def descend(
    matrix: np.ndarray, squares: np.ndarray, gradients: np.ndarray, rate: float, rows: np.ndarray | None = None
) -> None:
    """For each row used: squares = DECAY * squares + mean(g^2); row -= rate * g / sqrt(squares + EPSILON).

    There is a gradient for each of `rows`, which are distinct, or else for every row.
    """
    _descend(matrix, squares, gradients, np.arange(len(gradients)) if rows is None else rows, rate, DECAY, EPSILON)


@compiled(_nrt=False, fastmath={"reassoc", "contract"})
def _descend(
    matrix: np.ndarray,
    squares: np.ndarray,
    gradients: np.ndarray,
    rows: np.ndarray,
    rate: float,
    decay: float,
    epsilon: float,
) -> None:
    for use, row in enumerate(rows):
        gradient = gradients[use]
        total = np.float32(0)
        for column in range(len(gradient)):
            total += gradient[column] * gradient[column]
        squares[row] = decay * squares[row] + total / len(gradient)
        step = np.float32(rate / np.sqrt(squares[row] + epsilon))
        for column in range(len(gradient)):
            matrix[row, column] -= step * gradient[column]
