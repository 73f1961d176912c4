"""The GRU layer that GRU4Rec and NARM share."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nextclick.recommenders.neural.networks import Tensors
from nextclick.recommenders.neural.sequences import places_within
from nextclick.recommenders.neural.training.random_source import RandomSource


class LayerPass(NamedTuple):
    """What a layer computed for a batch of clicks."""

    inputs: Tensor
    before: Tensor
    reset: Tensor
    keep: Tensor
    recalled: Tensor
    proposal: Tensor
    after: Tensor


class GruLayer(NamedTuple):
    """Each matrix has three blocks of columns: for the reset gate, the keep gate and the proposed state."""

    recurrent: Tensor  # [units, 3 * units]
    bias: Tensor  # [1, 3 * units]
    input: Tensor | None = None  # [inputs, 3 * units]; one-hot input comes as this matrix's rows

    @classmethod
    def of(cls, tensors: Tensors, number: int) -> "GruLayer":
        return cls(tensors[f"{number}.recurrent"], tensors[f"{number}.bias"], tensors.get(f"{number}.input"))

    def project(self, inputs: Tensor) -> Tensor:
        """The inputs' part in the gates and the proposal."""
        return inputs + self.bias if self.input is None else torch.addmm(self.bias, inputs, self.input)

    def forward(self, inputs: Tensor, before: Tensor) -> LayerPass:
        return self.recur(inputs, self.project(inputs), before)

    def recur(self, inputs: Tensor, seen: Tensor, before: Tensor) -> LayerPass:
        units = before.shape[1]
        seen_gates, seen_proposal = seen.split_with_sizes([2 * units, units], 1)
        recalled_gates, recalled = (before @ self.recurrent).split_with_sizes([2 * units, units], 1)
        reset, keep = (seen_gates + recalled_gates).sigmoid_().chunk(2, 1)
        proposal = torch.addcmul(seen_proposal, reset, recalled).tanh_()
        return LayerPass(inputs, before, reset, keep, recalled, proposal, torch.lerp(proposal, before, keep))

    def backward(self, step: LayerPass, to_after: Tensor) -> tuple[Tensor, "GruLayer"]:
        """From the gradient by the new state, those by the inputs and by this layer's weights."""
        to_renewed = torch.addcmul(to_after, to_after, step.keep, value=-1)
        to_proposal = torch.addcmul(to_renewed, to_renewed, step.proposal.square(), value=-1)
        to_keep = (step.before - step.proposal).mul_(step.keep).mul_(to_renewed)
        to_recalled = to_proposal * step.reset
        to_reset = (to_proposal - to_recalled).mul_(step.recalled).mul_(step.reset)
        to_seen = torch.cat([to_reset, to_keep, to_proposal], 1)
        to_recurrent = step.before.T @ torch.cat([to_reset, to_keep, to_recalled], 1)
        to_bias = to_seen.sum(0, keepdim=True)
        if self.input is None:
            return to_seen, GruLayer(to_recurrent, to_bias)
        return to_seen @ self.input.T, GruLayer(to_recurrent, to_bias, step.inputs.T @ to_seen)


def initial_layer(number: int, inputs: int | None, units: int, random: RandomSource) -> Tensors:
    """`inputs` is the length of an input vector, or None for one-hot input."""
    tensors = {
        f"{number}.recurrent": random.glorot(units, units, blocks=3),
        f"{number}.bias": torch.zeros(1, 3 * units, device=random.device),
    }
    if inputs is not None:
        tensors[f"{number}.input"] = random.glorot(inputs, units, blocks=3)
    return tensors


def read_sequences(layers: list[GruLayer], inputs: Tensor, lengths: np.ndarray) -> Tensor:
    """The top layer's state after each click of some sequences that lie end to end. Gradients flow through time.

    All first clicks are read together, then all second ones. The longest sequences come first in each of these
    steps, so that those still being read are always the leading rows.
    """
    depths = places_within(lengths)
    order = torch.from_numpy(np.lexsort((-np.repeat(lengths, lengths), depths))).to(inputs.device)
    step_sizes = np.bincount(depths).tolist()
    signal = inputs.index_select(0, order)
    for layer in layers:
        first, *later = layer.project(signal).split(step_sizes)
        _, keep, proposal = first.chunk(3, 1)
        states = [(-keep).sigmoid() * proposal.contiguous().tanh()]  # a step from zeros needs no product
        for seen in later:
            states.append(layer.recur(signal, seen, states[-1][: len(seen)]).after)
        signal = torch.cat(states)
    return signal.index_select(0, order.argsort())
