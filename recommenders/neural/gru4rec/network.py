"""GRU4Rec's stack of layers."""

from nextclick.recommenders.neural.gru import GruLayer, initial_layer
from nextclick.recommenders.neural.gru4rec.config import GRU4RecConfig
from nextclick.recommenders.neural.networks import Tensors, input_table
from nextclick.recommenders.neural.training.random_source import RandomSource


class GruNetwork:
    def __init__(self, tensors: Tensors, depth: int) -> None:
        self.inputs = input_table(tensors)
        self.layers = [GruLayer.of(tensors, number) for number in range(depth)]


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
