"""Sequences with masks in them, packed into rows: sessions are short, and padding each would triple the work."""

from typing import NamedTuple

import numpy as np
import torch

from nextclick.recommenders.interface import Sessions
from nextclick.recommenders.kernels.compiler import kernel
from nextclick.recommenders.neural.sequences import places_within

PADDING = -1


class Rows(NamedTuple):
    """Each field is [rows, width]. A row holds whole sequences end to end, then padding."""

    items: torch.Tensor
    masked: torch.Tensor
    positions: torch.Tensor  # counted back from the end of the sequence
    sequences: torch.Tensor  # which sequence a place belongs to, or PADDING

    def batches(self, places: int, device: torch.device) -> list["Rows"]:
        size = max(1, places // self.items.shape[1])
        return [Rows(*fields) for fields in zip(*(field.to(device).split(size) for field in self), strict=True)]


def cloze_rows(windows: Sessions, last_share: float, mask_prob: float, rng: np.random.Generator) -> Rows:
    """Training examples: some windows have their last click masked, and the others random clicks."""
    windows = windows.packed()
    only_last = rng.random(windows.size) < last_share
    draws = rng.random(len(windows.clicks))
    draws[np.repeat(only_last, windows.lengths)] = np.inf
    draws[windows.ends[only_last] - 1] = 0
    cutoffs = np.maximum(mask_prob, np.minimum.reduceat(draws, windows.starts))
    return _pack(windows.clicks["item"], draws <= np.repeat(cutoffs, windows.lengths), windows.lengths)


def query_rows(prefixes: Sessions) -> Rows:
    """Each prefix with a mask after it."""
    prefixes = prefixes.packed()
    items = np.insert(prefixes.clicks["item"], prefixes.ends, PADDING)
    return _pack(items.clip(0), items == PADDING, prefixes.lengths + 1)


def _pack(items: np.ndarray, masked: np.ndarray, lengths: np.ndarray) -> Rows:
    width = int(min(max(32, 2 * lengths.max()), len(items)))
    within = places_within(lengths)
    places = np.repeat(_next_fit(lengths, width), lengths) + within

    def spread(values: np.ndarray, padding: int) -> torch.Tensor:
        field = np.full((places[-1] // width + 1, width), padding, values.dtype)
        field.ravel()[places] = values
        return torch.from_numpy(field)

    positions = np.repeat(lengths - 1, lengths) - within
    sequences = np.repeat(np.arange(len(lengths)), lengths)
    return Rows(spread(items.astype(np.int64), 0), spread(masked, 0), spread(positions, 0), spread(sequences, PADDING))


@kernel
def _next_fit(lengths: np.ndarray, width: int) -> np.ndarray:
    """Where each sequence starts, if one that does not fit in a row begins the next."""
    starts = np.empty_like(lengths)
    free = 0
    for number, length in enumerate(lengths):
        if free % width + length > width:
            free += width - free % width
        starts[number] = free
        free += length
    return starts
