"""Tables with a row per item. A step reads a few rows at random, so it would mostly wait for memory."""

import numpy as np
import torch
from torch import Tensor

from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.kernels.rows import copy_row, prefetch_row

ROWS_AHEAD = 6


def zeros(rows: int, columns: int, device: torch.device) -> Tensor:
    """NumPy asks the system for huge pages, whose addresses the processor can keep in mind. torch does not."""
    return torch.from_numpy(np.zeros((rows, columns), np.float32)).to(device)


def gather(table: Tensor, rows: Tensor, out: Tensor) -> None:
    """`out[:] = table[rows]`."""
    if table.is_cpu:
        _gather(table.numpy(), rows.numpy(), out.numpy())
    else:
        torch.index_select(table, 0, rows, out=out)


@hot_kernel
def _gather(table: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    for use, row in enumerate(rows):
        prefetch_row(table, rows[min(use + ROWS_AHEAD, len(rows) - 1)])
        copy_row(table[row], out[use])
