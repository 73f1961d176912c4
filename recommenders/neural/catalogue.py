"""The exact top k of a catalogue of item vectors, by inner product.

A fast, rounded matrix product gives an upper bound on every score. Only an item whose bound could put it in the
list is scored exactly, so the rounding changes no list.
"""

import numpy as np
import torch

from nextclick.recommenders.interface import NO_ITEM, Ranking
from nextclick.recommenders.kernels.compiler import compiled, hot_kernel
from nextclick.recommenders.neural.hardware import CPU, product_dtype, side_by_side

ROUNDING = 3.1 / 256
"""In bfloat16, both factors and the result are each off by at most 1/256: this share of |query| * |item| in all."""

QUERIES_PER_TILE = 128
SCORES_PER_TILE = 1 << 18
ITEMS_PER_GLANCE = 64
ITEMS_PER_COPY = 1 << 14


class Catalogue:
    def __init__(self, table: np.ndarray, known: np.ndarray) -> None:
        """`table` has a row per item: its vector, then its bias. Only the `known` items are ever listed."""
        self._table = table
        self._items = np.flatnonzero(known).astype(np.int32)
        parts = np.array_split(self._items, len(self._items) // ITEMS_PER_COPY + 1)
        self._rounded = torch.cat([_rounded_with_norm(table[part], 1.0) for part in parts])

    def top(self, vectors: np.ndarray, k: int, threads: int = 1) -> Ranking:
        """A list per session vector. A vector of zeros says that nothing is known, and gets an empty list."""
        items = np.full((len(vectors), k), NO_ITEM, np.int32)
        scores = np.full((len(vectors), k), -np.inf, np.float32)
        queries = np.column_stack([vectors, np.ones(len(vectors), np.float32)])
        tiles = [slice(first, first + QUERIES_PER_TILE) for first in range(0, len(queries), QUERIES_PER_TILE)]
        side_by_side(lambda rows: self._search(queries[rows], Ranking(items[rows], scores[rows])), tiles, threads)
        items[~vectors.any(axis=1)] = NO_ITEM
        scores[items == NO_ITEM] = 0
        return Ranking(items, scores)

    def _search(self, queries: np.ndarray, best: Ranking) -> None:
        rounded = _rounded_with_norm(queries, ROUNDING)
        width = SCORES_PER_TILE >> (len(queries) - 1).bit_length()
        for first in range(0, len(self._items), width):
            tile = slice(first, first + width)
            bounds = torch.mm(rounded, self._rounded[tile].T).float().numpy()
            _offer_tile(bounds, self._items[tile], queries, self._table, best.items, best.scores)


def _rounded_with_norm(rows: np.ndarray, scale: float) -> torch.Tensor:
    """The extra column makes the product add its own worst rounding error to each score."""
    norms = scale * np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return torch.from_numpy(np.column_stack([rows, norms])).to(product_dtype(CPU))


@hot_kernel
def _offer_tile(
    bounds: np.ndarray,
    candidates: np.ndarray,
    queries: np.ndarray,
    table: np.ndarray,
    items: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Merges `candidates`, in rising order and with `bounds[query, candidate]`, into each query's list."""
    for row in range(len(queries)):
        listed, listed_scores = items[row], scores[row]
        for first in range(0, len(candidates), ITEMS_PER_GLANCE):
            glance = bounds[row, first : first + ITEMS_PER_GLANCE]
            if _any_above(glance, listed_scores[-1]):
                for place in range(len(glance)):
                    if glance[place] > listed_scores[-1]:
                        item = candidates[first + place]
                        _offer(listed, listed_scores, item, _dot(queries[row], table[item]))


@hot_kernel
def _any_above(values: np.ndarray, floor: float) -> bool:
    found = False
    for place in range(len(values)):  # with no early exit, this compiles to a few vector comparisons
        found |= values[place] > floor
    return found


@compiled(_nrt=False, fastmath={"reassoc", "contract"})
def _dot(left: np.ndarray, right: np.ndarray) -> np.float32:
    total = np.float32(0)
    for place in range(len(left)):
        total += left[place] * right[place]
    return total


@hot_kernel
def _offer(items: np.ndarray, scores: np.ndarray, item: int, score: np.float32) -> None:
    """Inserts an item into a sorted list, behind those with an equal score."""
    place = len(items) - 1
    if score > scores[place]:
        while place > 0 and score > scores[place - 1]:
            items[place], scores[place] = items[place - 1], scores[place - 1]
            place -= 1
        items[place], scores[place] = item, score
