"""The gates of a GRU: all of a step but its matrix products."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nextclick.recommenders.kernels.compiler import view_kernel
from nextclick.recommenders.neural.functions import sigmoid, tanh, vectorised


class GatePass(NamedTuple):
    """What the gates computed for a batch of clicks.

    The wide matrices have three blocks of columns: for the reset gate, the keep gate and the proposed state.
    """

    before: Tensor  # [clicks, units]
    remembered: Tensor  # [clicks, 3 * units], from the state `before`
    gates: Tensor  # [clicks, 3 * units]
    after: Tensor  # [clicks, units]

    @classmethod
    def of(cls, seen: Tensor, before: Tensor, remembered: Tensor) -> "GatePass":
        """`seen` comes from the input. Autograd sees none of this: `backward` has the gradient."""
        if not _can_fuse(seen):
            return cls.portable(seen, before, remembered)
        gates, after = open_gates(seen.numpy(), before.numpy(), remembered.numpy())
        return cls(before, remembered, torch.from_numpy(gates), torch.from_numpy(after))

    def backward(self, to_after: Tensor) -> tuple[Tensor, Tensor]:
        """From the gradient by the new state, those by `seen` and by `remembered`."""
        if not _can_fuse(to_after):
            return self.backward_portable(to_after)
        arrays = self.before.numpy(), self.remembered.numpy(), self.gates.numpy()
        to_seen, to_remembered = _backward(*arrays, to_after.contiguous().numpy())
        return torch.from_numpy(to_seen), torch.from_numpy(to_remembered)

    @property
    def keep(self) -> Tensor:
        return self.gates.chunk(3, 1)[1]

    @classmethod
    def portable(cls, seen: Tensor, before: Tensor, remembered: Tensor) -> "GatePass":
        units = before.shape[1]
        seen_gates, seen_proposal = seen.split_with_sizes([2 * units, units], 1)
        recalled_gates, recalled = remembered.split_with_sizes([2 * units, units], 1)
        reset, keep = (seen_gates + recalled_gates).sigmoid_().chunk(2, 1)
        proposal = torch.addcmul(seen_proposal, reset, recalled).tanh_()
        return cls(before, remembered, torch.cat([reset, keep, proposal], 1), torch.lerp(proposal, before, keep))

    def backward_portable(self, to_after: Tensor) -> tuple[Tensor, Tensor]:
        reset, keep, proposal = self.gates.chunk(3, 1)
        to_renewed = torch.addcmul(to_after, to_after, keep, value=-1)
        to_proposal = torch.addcmul(to_renewed, to_renewed, proposal.square(), value=-1)
        to_keep = (self.before - proposal).mul_(keep).mul_(to_renewed)
        to_recalled = to_proposal * reset
        to_reset = (to_proposal - to_recalled).mul_(self.remembered.chunk(3, 1)[2]).mul_(reset)
        return torch.cat([to_reset, to_keep, to_proposal], 1), torch.cat([to_reset, to_keep, to_recalled], 1)


def _can_fuse(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.dtype == torch.float32


@vectorised
def open_gates(seen: np.ndarray, before: np.ndarray, remembered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gates, and the state after them."""
    clicks, units = before.shape
    gates = np.empty((clicks, 3 * units), np.float32)
    after = np.empty((clicks, units), np.float32)
    for click in range(clicks):
        for column in range(2 * units):
            gates[click, column] = sigmoid(seen[click, column] + remembered[click, column])
        reset, keep, proposal = _blocks(gates[click], units)
        seen_proposal = _blocks(seen[click], units)[2]
        recalled = _blocks(remembered[click], units)[2]
        for unit in range(units):
            proposal[unit] = tanh(seen_proposal[unit] + reset[unit] * recalled[unit])
            after[click, unit] = proposal[unit] + keep[unit] * (before[click, unit] - proposal[unit])
    return gates, after


@vectorised
def _backward(
    before: np.ndarray, remembered: np.ndarray, gates: np.ndarray, to_after: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    clicks, units = before.shape
    to_seen = np.empty_like(gates)
    to_remembered = np.empty_like(gates)
    for click in range(clicks):
        reset, keep, proposal = _blocks(gates[click], units)
        to_reset, to_keep, to_proposal = _blocks(to_seen[click], units)
        recalled = _blocks(remembered[click], units)[2]
        to_recalled = _blocks(to_remembered[click], units)[2]
        for unit in range(units):
            to_renewed = to_after[click, unit] - to_after[click, unit] * keep[unit]
            to_proposal[unit] = to_renewed - to_renewed * proposal[unit] * proposal[unit]
            to_keep[unit] = (before[click, unit] - proposal[unit]) * keep[unit] * to_renewed
        for unit in range(units):
            to_recalled[unit] = to_proposal[unit] * reset[unit]
            to_reset[unit] = (to_proposal[unit] - to_recalled[unit]) * recalled[unit] * reset[unit]
        for column in range(2 * units):
            to_remembered[click, column] = to_seen[click, column]
    return to_seen, to_remembered


@view_kernel
def _blocks(row: np.ndarray, units: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return row[:units], row[units : 2 * units], row[2 * units : 3 * units]
