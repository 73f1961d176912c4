"""Reads sessions with a trained GRU4Rec, on the CPU. A state is the same whatever is read beside it."""

from typing import NamedTuple

import numpy as np

from nextclick.recommenders.kernels.compiler import hot_kernel, kernel
from nextclick.recommenders.kernels.rows import copy_row
from nextclick.recommenders.neural.gates import open_gates
from nextclick.recommenders.neural.gru import GruLayer
from nextclick.recommenders.neural.networks import Tensors
from nextclick.recommenders.neural.products import multiply
from nextclick.recommenders.neural.tiles import TILE_COLUMNS, TILE_ROWS

SIDE_BY_SIDE = 4 * TILE_ROWS
"""So many sessions share each pass over the weights."""


class Unread(NamedTuple):
    """What some sessions have yet to read, and where their states are asked for. Each array goes session by session."""

    items: np.ndarray  # rows of the input table
    item_bounds: np.ndarray  # [sessions + 1]
    queries: np.ndarray  # each one's row in the result
    query_bounds: np.ndarray  # [sessions + 1]
    query_ends: np.ndarray  # for each of `queries`, the place in `items` after its last


class _LayerArrays(NamedTuple):
    """A `GruLayer` with at least TILE_COLUMNS. For one-hot input, `input` has no rows."""

    recurrent: np.ndarray
    bias: np.ndarray
    input: np.ndarray

    @classmethod
    def of(cls, layer: GruLayer) -> "_LayerArrays":
        recurrent = layer.recurrent.numpy()
        arrays = recurrent, layer.bias.numpy(), recurrent[:0] if layer.input is None else layer.input.numpy()
        missing = TILE_COLUMNS - recurrent.shape[1]
        return cls(*(np.pad(array, ((0, 0), (0, missing))) if missing > 0 else array for array in arrays))


class SessionReader:
    def __init__(self, tensors: Tensors, depth: int) -> None:
        self._inputs = tensors.get("inputs", tensors["items"]).numpy()
        self._layers = tuple(_LayerArrays.of(GruLayer.of(tensors, number)) for number in range(depth))
        self.state_shape = depth, len(self._layers[0].recurrent)

    def read(self, states: np.ndarray, unread: Unread) -> np.ndarray:
        """Moves each session's `states[session, layer]` on through its items, and gives each query's."""
        return _read(self._inputs, self._layers, states, unread)


@kernel
def _read(inputs: np.ndarray, layers: tuple[_LayerArrays, ...], states: np.ndarray, unread: Unread) -> np.ndarray:
    found = np.empty((len(unread.queries), states.shape[1], states.shape[2]), np.float32)
    next_item = unread.item_bounds.copy()
    next_query = unread.query_bounds.copy()
    sessions = np.empty(SIDE_BY_SIDE, np.int64)  # those being read
    items = np.empty(SIDE_BY_SIDE, np.int64)
    reading = waiting = 0
    while reading or waiting < len(states):
        # Sessions that have no more to read make room for the next ones.
        turn = kept = 0
        while turn < reading or (kept < SIDE_BY_SIDE and waiting < len(states)):
            session = sessions[turn] if turn < reading else waiting
            waiting += turn >= reading
            turn += 1
            for query in range(next_query[session], unread.query_bounds[session + 1]):
                if unread.query_ends[query] > next_item[session]:
                    break
                copy_state(states[session], found[unread.queries[query]])
                next_query[session] += 1
            if next_item[session] < unread.item_bounds[session + 1]:
                sessions[kept] = session
                items[kept] = unread.items[next_item[session]]
                next_item[session] += 1
                kept += 1
        reading = kept
        _advance(inputs, layers, states, sessions[:reading], items[:reading])
    return found


@kernel
def _advance(
    inputs: np.ndarray, layers: tuple[_LayerArrays, ...], states: np.ndarray, sessions: np.ndarray, items: np.ndarray
) -> None:
    n = len(items)
    signal = np.empty((n, inputs.shape[1]), np.float32)
    for row in range(n):
        copy_row(inputs[items[row]], signal[row])
    before = np.empty((n, states.shape[2]), np.float32)
    seen = np.empty((n, layers[0].bias.shape[1]), np.float32)
    remembered = np.empty_like(seen)
    for number in range(len(layers)):
        layer = layers[number]
        if len(layer.input):
            multiply(signal[:, : len(layer.input)], layer.input, seen)
        for row in range(n):
            if not len(layer.input):
                copy_row(signal[row], seen[row])
            for column in range(3 * before.shape[1]):
                seen[row, column] += layer.bias[0, column]
            copy_row(states[sessions[row], number], before[row])
        multiply(before, layer.recurrent, remembered)
        _, signal = open_gates(seen, before, remembered)
        for row in range(n):
            copy_row(signal[row], states[sessions[row], number])


@hot_kernel
def copy_state(source: np.ndarray, target: np.ndarray) -> None:
    for layer in range(len(source)):
        copy_row(source[layer], target[layer])
