"""The GRU layer that GRU4Rec and NARM share."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from nextclick.recommenders.neural.gates import GatePass
from nextclick.recommenders.neural.networks import Tensors
from nextclick.recommenders.neural.products import product
from nextclick.recommenders.neural.sequences import places_within
from nextclick.recommenders.neural.training.random_source import RandomSource


class GruLayer(NamedTuple):
    recurrent: Tensor  # [units, 3 * units]
    bias: Tensor  # [1, 3 * units]
    input: Tensor | None = None  # [inputs, 3 * units]; one-hot input comes as this matrix's rows

    @classmethod
    def of(cls, tensors: Tensors, number: int) -> "GruLayer":
        return cls(tensors[f"{number}.recurrent"], tensors[f"{number}.bias"], tensors.get(f"{number}.input"))

    def project(self, inputs: Tensor) -> Tensor:
        """The inputs' part in the gates and the proposal."""
        return inputs + self.bias if self.input is None else torch.addmm(self.bias, inputs, self.input)

    def forward(self, inputs: Tensor, before: Tensor) -> GatePass:
        """One click, out of autograd's sight."""
        seen = inputs + self.bias if self.input is None else product(inputs, self.input).add_(self.bias)
        return GatePass.of(seen, before, product(before, self.recurrent))

    def backward(self, inputs: Tensor, step: GatePass, to_after: Tensor) -> tuple[Tensor, "GruLayer"]:
        """From the gradient by the new state, those by the inputs and by this layer's weights, for this click alone."""
        to_seen, to_remembered = step.backward(to_after)
        to_recurrent = product(step.before.T, to_remembered)
        to_bias = to_seen.sum(0, keepdim=True)
        if self.input is None:
            return to_seen, GruLayer(to_recurrent, to_bias)
        return product(self.input, to_seen.T).T, GruLayer(to_recurrent, to_bias, product(inputs.T, to_seen))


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
        signal = _Recurrence.apply(layer.project(signal), layer.recurrent, step_sizes)
    return signal.index_select(0, order.argsort())


class _Recurrence(torch.autograd.Function):
    """The loop over a layer's steps. Its gradient is in closed form, because autograd's overhead would exceed it."""

    @staticmethod
    def forward(context: Any, seen: Tensor, recurrent: Tensor, step_sizes: list[int]) -> Tensor:
        first, *later = seen.detach().split_with_sizes(step_sizes)
        zeros = torch.zeros_like(first)  # a step from a blank state needs no product
        steps = [GatePass.of(first, first.new_zeros(len(first), len(recurrent)), zeros)]
        for part in later:
            before = steps[-1].after[: len(part)]
            steps.append(GatePass.of(part, before, product(before, recurrent.detach())))
        context.steps = steps
        context.save_for_backward(recurrent)
        return torch.cat([step.after for step in steps])

    @staticmethod
    def backward(context: Any, to_states: Tensor) -> tuple[Tensor, Tensor, None]:
        (recurrent,) = context.saved_tensors
        steps = context.steps
        to_afters = to_states.clone().split_with_sizes([len(step.after) for step in steps])
        to_recurrent = torch.zeros_like(recurrent)
        to_seen = []
        for depth in reversed(range(len(steps))):
            step = steps[depth]
            to_part, to_remembered = step.backward(to_afters[depth])
            to_seen.append(to_part)
            if depth:
                to_recurrent.addmm_(step.before.T, to_remembered)
                to_before = to_afters[depth - 1][: len(to_part)]
                to_before.addcmul_(to_afters[depth], step.keep).addmm_(to_remembered, recurrent.T)
        return torch.cat(to_seen[::-1]), to_recurrent, None
