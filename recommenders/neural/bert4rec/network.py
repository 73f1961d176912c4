"""The bidirectional transformer, as a function of its weights."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from nextclick.recommenders.neural.bert4rec.config import BERT4RecConfig
from nextclick.recommenders.neural.bert4rec.examples import Rows
from nextclick.recommenders.neural.training.chance import Chance

INITIAL_RANGE = 0.035

Dropout = Callable[[Tensor, float], Tensor]


class Encoder:
    def __init__(self, config: BERT4RecConfig, tensors: dict[str, Tensor], drop: Dropout = lambda x, rate: x) -> None:
        self._config, self._tensors, self._drop = config, tensors, drop

    def __call__(self, rows: Rows, item_vectors: Tensor) -> Tensor:
        """A vector for each masked place, in order. `item_vectors` is [places, units], for `rows.items`."""
        config, masked = self._config, rows.masked.flatten()
        signal = torch.where(masked[:, None], self._tensors["mask"], item_vectors)
        signal = signal + self._tensors["positions"].index_select(0, rows.positions.flatten())
        signal = self._drop(self._normalise("input", signal), config.dropout_p_embed)
        same_sequence = rows.sequences[:, None, :, None] == rows.sequences[:, None, None, :]
        barrier = torch.where(same_sequence, 0.0, -torch.inf).to(signal.dtype)
        for block in range(config.layers):
            attended = self._attend(f"{block}.attend", signal, barrier)
            if block == config.layers - 1:  # from here on, nothing reads the other places
                wanted = masked.nonzero().squeeze(1)
                signal, attended = signal.index_select(0, wanted), attended.index_select(0, wanted)
            signal = self._add(f"{block}.merge", signal, attended)
            signal = self._add(f"{block}.narrow", signal, functional.gelu(self._linear(f"{block}.widen", signal)))
        return self._normalise("output", functional.gelu(self._linear("output", signal)))

    def _attend(self, name: str, signal: Tensor, barrier: Tensor) -> Tensor:
        rows, width, heads = len(barrier), barrier.shape[-1], self._config.heads
        query, key, value = self._linear(name, signal).view(rows, width, 3, heads, -1).permute(2, 0, 3, 1, 4)
        # On rows this short, torch's fused attention has a slower backward pass than the formula.
        affinities = (query @ key.mT).mul_(query.shape[-1] ** -0.5).add_(barrier)
        attended = affinities.softmax(-1) @ value
        return attended.transpose(1, 2).reshape(signal.shape)

    def _add(self, name: str, signal: Tensor, branch: Tensor) -> Tensor:
        return self._normalise(name, signal + self._drop(self._linear(name, branch), self._config.dropout))

    def _linear(self, name: str, signal: Tensor) -> Tensor:
        return torch.addmm(self._tensors[f"{name}.bias"], signal, self._tensors[f"{name}.matrix"])

    def _normalise(self, name: str, signal: Tensor) -> Tensor:
        scale, shift = self._tensors[f"{name}.norm"]
        return functional.layer_norm(signal, scale.shape, scale, shift)


def initial_tensors(config: BERT4RecConfig, n_items: int, chance: Chance) -> dict[str, Tensor]:
    units = config.units
    linears, norms = {"output": (units, units)}, ["input", "output"]
    for block in range(config.layers):
        linears[f"{block}.attend"], linears[f"{block}.merge"] = (units, 3 * units), (units, units)
        linears[f"{block}.widen"], linears[f"{block}.narrow"] = (units, 4 * units), (4 * units, units)
        norms += [f"{block}.merge", f"{block}.narrow"]
    tensors = {
        "items": chance.item_table(n_items, units),
        "mask": chance.uniform(INITIAL_RANGE, 1, units),
        "positions": chance.uniform(INITIAL_RANGE, config.max_length, units),
    }
    for name, (inputs, outputs) in linears.items():
        tensors[f"{name}.matrix"] = chance.uniform(INITIAL_RANGE, inputs, outputs)
        tensors[f"{name}.bias"] = torch.zeros(1, outputs, device=chance.device)
    # Attention and the output layer start by passing item vectors on, so that the untrained model already ranks
    # by likeness to the session's items. From a wholly random start it takes many epochs to learn that much.
    identity = torch.eye(units, device=chance.device)
    for name in linears:
        if name.endswith(("attend", "merge", "output")):
            tensors[f"{name}.matrix"][:, -units:] += identity
    for name in norms:
        tensors[f"{name}.norm"] = torch.stack([torch.ones(units), torch.zeros(units)]).to(chance.device)
    return tensors
