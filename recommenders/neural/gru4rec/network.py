"""GRU4Rec's stack of layers, one click at a time."""

import numpy as np
import torch

from nextclick.recommenders.neural.gru import GruLayer, initial_layer
from nextclick.recommenders.neural.gru4rec.config import GRU4RecConfig
from nextclick.recommenders.neural.networks import Tensors, input_table
from nextclick.recommenders.neural.training.random_source import RandomSource


class GruNetwork:
    def __init__(self, tensors: Tensors, depth: int) -> None:
        self.inputs = input_table(tensors)
        self.layers = [GruLayer.of(tensors, number) for number in range(depth)]

    def advance(self, items: np.ndarray, states: np.ndarray) -> None:
        """Moves `states[session, layer]` on by one click each, in place."""
        signal = self.inputs.index_select(0, torch.from_numpy(items))
        for layer, state in zip(self.layers, torch.from_numpy(states).unbind(1), strict=True):
            signal = state.copy_(layer.forward(signal, state).after)


def initial_tensors(config: GRU4RecConfig, n_items: int, random: RandomSource) -> Tensors:
    units = config.units
    tensors = {"items": random.item_table(n_items, units)}
    if config.one_hot:
        tensors["inputs"] = random.glorot(n_items, units, blocks=3)
    elif config.embedding:
        tensors["inputs"] = random.glorot(n_items, config.embedding)
    tensors |= initial_layer(0, None if config.one_hot else config.embedding or units, units, random)
    for number in range(1, config.layers):
        tensors |= initial_layer(number, units, units, random)
    return tensors
