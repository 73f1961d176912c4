"""Ordering rows and numbering ids, which is most of the time that it takes to read a large log."""

import numpy as np
import polars as pl

BLOCK = 1 << 16
"""Rows handled at once, so that temporary arrays stay in the processor's cache."""


def stable_order(keys: np.ndarray) -> np.ndarray:
    """`np.argsort(keys, kind="stable")` for whole numbers, a few times faster: each key carries its row's number."""
    row_bits = len(keys).bit_length()
    if not len(keys) or (int(keys.max()) - (lowest := int(keys.min()))).bit_length() + row_bits > 63:
        return np.argsort(keys, kind="stable")
    packed = np.subtract(keys, lowest, dtype=np.int64)
    packed <<= row_bits
    packed |= np.arange(len(keys), dtype=np.uint32)
    packed.sort()
    packed &= (1 << row_bits) - 1
    return packed


def renumber(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each value's number in order of first appearance, and the value behind each number."""
    first_rows = np.full(int(values.max(initial=-1)) + 1, len(values), np.int32)
    np.minimum.at(first_rows, values, np.arange(len(values), dtype=np.int32))
    distinct = values[np.sort(first_rows[first_rows < len(values)])]
    numbers = np.empty(len(first_rows), np.int32)
    numbers[distinct] = np.arange(len(distinct), dtype=np.int32)
    return numbers[values], distinct


def number_ids(ids: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """Each id's number in order of first appearance, and the id behind each number as text."""
    ids = ids.rechunk()
    first_rows = _first_rows(ids)
    distinct = np.flatnonzero(first_rows == np.arange(len(ids), dtype=np.int32))
    numbers = np.empty(len(ids), np.int32)
    numbers[distinct] = np.arange(len(distinct), dtype=np.int32)
    return numbers[first_rows], ids.gather(distinct).cast(pl.String)


def _first_rows(ids: pl.Series, seed: int = 0) -> np.ndarray:
    """For each row, the first row with the same id. For millions of ids this beats a cast to Categorical.

    Ids are hashed into slots, and the first row in a slot claims it. The few rows that find another id there
    try again among themselves, with another hash.
    """
    slot_bits = max(len(ids).bit_length() - 1, 1)
    claims = np.full(1 << slot_bits, len(ids), np.int32)
    first_rows, collided = np.empty(len(ids), np.int32), np.empty(len(ids), bool)
    for start in range(0, len(ids), BLOCK):
        block, rows = ids.slice(start, BLOCK), slice(start, start + BLOCK)
        slots = (block.hash(seed).to_numpy() >> 64 - slot_bits).view(np.int64)
        np.minimum.at(claims, slots, np.arange(start, start + len(block), dtype=np.int32))
        first_rows[rows] = claims[slots]
        collided[rows] = block.ne_missing(ids.gather(first_rows[rows].view(np.uint32))).to_numpy()
    if len(again := np.flatnonzero(collided)):
        first_rows[again] = again[_first_rows(ids.gather(again), seed + 1)]
    return first_rows
