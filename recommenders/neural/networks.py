"""What a network is to the code that trains it: a function of named weights and of the vectors of some clicks."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from torch import Tensor

Tensors = dict[str, Tensor]
"""Weights by name. Each is a matrix. `items` has a row per item: its vector, then its bias."""

Dropout = Callable[[Tensor, float], Tensor]
"""Takes a signal and the share of it to drop."""

ITEM_TABLES = ("items", "inputs")
"""The weights that have a row per item. Only a network with separate input vectors has `inputs`."""


def no_dropout(signal: Tensor, rate: float) -> Tensor:
    return signal


def input_table(tensors: Tensors) -> Tensor:
    """The vector that a network reads for each item."""
    return tensors["inputs"] if "inputs" in tensors else tensors["items"][:, :-1]


class Encoder(Protocol):
    def __call__(self, tensors: Tensors, inputs: Tensor, lengths: np.ndarray) -> Tensor:
        """A vector for each of some sequences, to be multiplied by the item vectors.

        `inputs` has a row per click, with the sequences end to end. `lengths` has their lengths, none of them 0.
        """
