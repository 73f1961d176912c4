"""Sequences with masks in them. Positions are counted back from the end of a sequence."""

import numpy as np

from nextclick.recommenders.interface import Sessions
from nextclick.recommenders.neural.sequences import places_within
from nextclick.recommenders.neural.transformer.rows import PADDING, PackedRows


def cloze_rows(windows: Sessions, last_share: float, mask_prob: float, rng: np.random.Generator) -> PackedRows:
    """Training examples: some windows have their last click masked, and the others random clicks."""
    windows = windows.packed()
    only_last = rng.random(windows.size) < last_share
    draws = rng.random(len(windows.clicks))
    draws[np.repeat(only_last, windows.lengths)] = np.inf
    draws[windows.ends[only_last] - 1] = 0
    cutoffs = np.maximum(mask_prob, np.minimum.reduceat(draws, windows.starts))
    return _pack(windows.clicks["item"], draws <= np.repeat(cutoffs, windows.lengths), windows.lengths)


def query_rows(lengths: np.ndarray) -> PackedRows:
    """Prefixes of these lengths, each with a mask after it. Their clicks are numbered end to end."""
    clicks = np.insert(np.arange(lengths.sum()), np.cumsum(lengths), PADDING)
    return _pack(clicks.clip(0), clicks == PADDING, lengths + 1)


def _pack(items: np.ndarray, masked: np.ndarray, lengths: np.ndarray) -> PackedRows:
    return PackedRows.of(items, masked, np.repeat(lengths - 1, lengths) - places_within(lengths), lengths)
