"""Session-parallel mini-batches: a row follows one session click by click, then takes up the next session."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch

from nextclick.recommenders.interface import RECENT_CLICKS, Sessions
from nextclick.recommenders.kernels.compiler import kernel
from nextclick.recommenders.neural.sequences import pieces


class ParallelBatch(NamedTuple):
    inputs: torch.Tensor
    targets: torch.Tensor
    parents: torch.Tensor  # 1 + the row that had this session in the batch before, or 0 at a session's start
    done: float  # the share of the epoch


def session_parallel(sessions: Sessions, batch_size: int, device: torch.device) -> Iterator[ParallelBatch]:
    """Every pair of consecutive clicks, once, with sessions in order of their start.

    A very long session counts as several, or it would run on alone long after the others have ended.
    """
    clicks, starts, ends = pieces(sessions, RECENT_CLICKS)
    order = clicks["seq"][starts].argsort(kind="stable")
    places, parents, bounds = _schedule(starts[order], ends[order], batch_size)
    items = clicks["item"]
    columns = torch.from_numpy(np.stack([items[places], items[places + 1], parents], dtype=np.int64)).to(device)
    for first, last in pairwise(bounds.tolist()):
        inputs, targets, rows = columns[:, first:last].unbind()
        yield ParallelBatch(inputs, targets, rows, last / len(places))


@kernel
def _schedule(starts: np.ndarray, ends: np.ndarray, batch_size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The place of each input click and its parent, batch after batch, and where the batches begin and end."""
    pairs = (ends - starts - 1).sum()
    places = np.empty(pairs, np.int64)
    parents = np.zeros(pairs, np.int32)
    last_inputs = np.empty(batch_size, np.int64)
    bounds = [0]
    previous = filled = waiting = 0
    while filled < pairs:
        first = filled
        for row in range(first - previous):
            if places[previous + row] < last_inputs[row]:
                places[filled] = places[previous + row] + 1
                parents[filled] = row + 1
                last_inputs[filled - first] = last_inputs[row]
                filled += 1
        while filled - first < batch_size and waiting < len(starts):
            places[filled] = starts[waiting]
            last_inputs[filled - first] = ends[waiting] - 2
            filled += 1
            waiting += 1
        bounds.append(filled)
        previous = first
    return places, parents, np.array(bounds)
