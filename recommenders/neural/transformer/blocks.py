"""The transformer, as a function of its weights."""

import torch
from torch import Tensor
from torch.nn import functional

from nextclick.recommenders.neural.networks import Dropout, Tensors, no_dropout
from nextclick.recommenders.neural.training.random_source import RandomSource
from nextclick.recommenders.neural.transformer.config import TransformerConfig
from nextclick.recommenders.neural.transformer.rows import PackedRows

INITIAL_RANGE = 0.035


class Transformer:
    """A causal one lets each place see only itself and those before it.

    Otherwise a place sees its whole sequence, so a wanted place is given the mask in place of its item.
    """

    def __init__(
        self, config: TransformerConfig, tensors: Tensors, drop: Dropout = no_dropout, *, causal: bool
    ) -> None:
        self._config = config
        self._tensors = tensors
        self._drop = drop
        self._causal = causal

    def __call__(self, rows: PackedRows, item_vectors: Tensor) -> Tensor:
        """A vector for each wanted place, in order. `item_vectors` is [places, units], for `rows.items`."""
        config = self._config
        wanted = rows.wanted.flatten()
        signal = item_vectors if self._causal else torch.where(wanted[:, None], self._tensors["mask"], item_vectors)
        signal = signal + self._tensors["positions"].index_select(0, rows.positions.flatten())
        signal = self._drop(self._normalise("input", signal), config.dropout_p_embed)
        visible = rows.sequences[:, None, :, None] == rows.sequences[:, None, None, :]
        barrier = torch.where(visible.tril() if self._causal else visible, 0.0, -torch.inf).to(signal.dtype)
        if self._causal:
            barrier = barrier - _distance_penalties(barrier.shape[-1], config.heads).to(barrier)
        for block in range(config.layers):
            attended = self._attend(f"{block}.attend", signal, barrier)
            if block == config.layers - 1:  # from here on, nothing reads the other places
                places = wanted.nonzero().squeeze(1)
                signal = signal.index_select(0, places)
                attended = attended.index_select(0, places)
            signal = self._add(f"{block}.merge", signal, attended)
            signal = self._add(f"{block}.narrow", signal, functional.gelu(self._linear(f"{block}.widen", signal)))
        return self._normalise("output", functional.gelu(self._linear("output", signal)))

    def _attend(self, name: str, signal: Tensor, barrier: Tensor) -> Tensor:
        rows, _, _, width = barrier.shape
        projected = self._linear(name, signal).view(rows, width, 3, self._config.heads, -1)
        query, key, value = projected.permute(2, 0, 3, 1, 4)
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


def _distance_penalties(width: int, heads: int) -> Tensor:
    """[heads, width, width]. Positions counted from a session's start do not show which clicks are the latest.

    So the first head's attention falls by e for each click back, and each further head's four times as slowly, as in
    Press, Smith and Lewis, "Train Short, Test Long", ICLR 2022.
    """
    places = torch.arange(width)
    slopes = 0.25 ** torch.arange(heads)
    return slopes[:, None, None] * (places[:, None] - places).clamp(min=0)


def initial_tensors(config: TransformerConfig, n_items: int, random: RandomSource, *, causal: bool) -> Tensors:
    units = config.units
    linears = {"output": (units, units)}
    norms = ["input", "output"]
    for block in range(config.layers):
        linears[f"{block}.attend"] = (units, 3 * units)
        linears[f"{block}.merge"] = (units, units)
        linears[f"{block}.widen"] = (units, 4 * units)
        linears[f"{block}.narrow"] = (4 * units, units)
        norms += [f"{block}.merge", f"{block}.narrow"]
    tensors = {"items": random.item_table(n_items, units)}
    if not causal:
        tensors["mask"] = random.uniform(INITIAL_RANGE, 1, units)
    tensors["positions"] = random.uniform(INITIAL_RANGE, config.max_length, units)
    for name, (inputs, outputs) in linears.items():
        tensors[f"{name}.matrix"] = random.uniform(INITIAL_RANGE, inputs, outputs)
        tensors[f"{name}.bias"] = torch.zeros(1, outputs, device=random.device)
    # Attention and the output layer start by passing item vectors on, so that the untrained model already ranks
    # by likeness to the session's items. From a wholly random start it takes many epochs to learn that much.
    identity = torch.eye(units, device=random.device)
    for name in linears:
        if name.endswith(("attend", "merge", "output")):
            tensors[f"{name}.matrix"][:, -units:] += identity
    for name in norms:
        tensors[f"{name}.norm"] = torch.stack([torch.ones(units), torch.zeros(units)]).to(random.device)
    return tensors
