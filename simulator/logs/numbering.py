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
    codes, distinct = encode(ids)
    numbers, order = renumber(codes)
    return numbers, distinct.gather(order).cast(pl.String)


def encode(ids: pl.Series, seed: int = 0) -> tuple[np.ndarray, pl.Series]:
    """The distinct ids in no set order, and each row's place among them. Twice as fast as a cast to Categorical.

    Ids are hashed into slots, and one row claims each slot. The few rows that find another id there
    try again among themselves, with another hash.
    """
    blocks = [slice(start, start + BLOCK) for start in range(0, len(ids), BLOCK)]
    slot_bits = max(len(ids).bit_length() - 1, 1)
    slots = np.full(1 << slot_bits, -1, np.int32)
    codes, claims, claimed = np.empty(len(ids), np.int32), np.zeros(len(ids), bool), 0
    for rows in blocks:
        wanted = (ids[rows].hash(seed).to_numpy() >> 64 - slot_bits).view(np.int64)
        codes[rows], claims[rows], claimed = _claim(slots, wanted, claimed)
    distinct = ids.filter(claims).rechunk()
    collided = np.empty(len(ids), bool)
    for rows in blocks:
        collided[rows] = ids[rows].ne_missing(distinct.gather(codes[rows].view(np.uint32))).to_numpy()
    if not collided.any():
        return codes, distinct
    more_codes, more = encode(ids.filter(collided), seed + 1)
    codes[collided] = more_codes + len(distinct)
    return codes, pl.concat([distinct, more])


def _claim(slots: np.ndarray, wanted: np.ndarray, claimed: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Gives the free slots that are wanted the next codes: each row's code, which rows claimed, and the new count."""
    codes = slots[wanted]
    free = np.flatnonzero(codes < 0)
    places, rivals = wanted[free], np.arange(len(free), dtype=np.int32)
    slots[places] = rivals  # one of the rows that want a slot is written last, and wins it
    winners = free[slots[places] == rivals]
    slots[wanted[winners]] = np.arange(claimed, claimed + len(winners), dtype=np.int32)
    codes[free] = slots[places]
    claims = np.zeros(len(wanted), bool)
    claims[winners] = True
    return codes, claims, claimed + len(winners)
