"""Ordering rows and numbering ids, which is most of the time that it takes to read a large log."""

import numpy as np
import polars as pl

BLOCK = 1 << 16
"""Rows handled at once, so that temporary arrays stay in the processor's cache."""


def stable_order(keys: np.ndarray) -> np.ndarray:
    """`np.argsort(keys, kind="stable")` for whole numbers, a few times faster: each key carries its row's number."""
    row_bits = len(keys).bit_length()
    lowest = int(keys.min()) if len(keys) else 0
    key_bits = (int(keys.max(initial=lowest)) - lowest).bit_length()
    if key_bits + row_bits > 63:
        return np.argsort(keys, kind="stable")
    packed = np.empty(len(keys), np.int64)
    for rows in _blocks(len(keys)):
        packed[rows] = np.subtract(keys[rows], lowest, dtype=np.int64) << row_bits | np.arange(rows.start, rows.stop)
    packed.sort()
    packed &= (1 << row_bits) - 1
    return packed


def renumber(values: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`values[order]` numbered by first appearance, and the value behind each number."""
    numbers = np.full(int(values.max(initial=-1)) + 1, -1, np.int32)  # by value
    renumbered = np.empty(len(order), np.int32)
    distinct = np.empty(len(numbers), np.uint32)
    count = 0
    for rows in _blocks(len(order)):
        block = values.take(order[rows]).astype(np.intp)
        renumbered[rows], firsts = _claim(numbers, block, count)
        distinct[count : count + len(firsts)] = block[firsts]
        count += len(firsts)
    return renumbered, distinct[:count]


def number_ids(ids: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """Each id's number in order of first appearance, and the id behind each number as text."""
    codes, distinct = encode(ids)
    numbers, order = renumber(codes, np.arange(len(codes)))
    return numbers, distinct.gather(order).cast(pl.String)


def encode(ids: pl.Series, seed: int = 0) -> tuple[np.ndarray, pl.Series]:
    """Each row's place among the distinct ids, and those in no set order. Twice as fast as a cast to Categorical.

    Ids are hashed into slots, and the first row in a slot claims it. The few rows that find another id there
    try again among themselves, with another hash.
    """
    slot_bits = max(len(ids).bit_length() - 1, 1)
    slots = np.full(1 << slot_bits, -1, np.int32)
    codes = np.empty(len(ids), np.int32)
    claims = [ids.clear()]
    count = 0
    for rows in _blocks(len(ids)):
        block = ids[rows].rechunk()
        wanted = (block.hash(seed).to_numpy() >> 64 - slot_bits).view(np.int64)
        codes[rows], firsts = _claim(slots, wanted, count)
        claims.append(block.gather(firsts))
        count += len(firsts)
    distinct = pl.concat(claims, rechunk=True)

    collided = np.empty(len(ids), bool)
    for rows in _blocks(len(ids)):
        collided[rows] = ids[rows].ne_missing(distinct.gather(codes[rows].view(np.uint32))).to_numpy()
    if not collided.any():
        return codes, distinct
    more_codes, more = encode(ids.filter(collided), seed + 1)
    codes[collided] = more_codes + count
    return codes, pl.concat([distinct, more])


def _claim(slots: np.ndarray, wanted: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Gives each wanted slot that is still -1 the next number, from `count` on, in the order of the rows.

    Returns the number in each row's slot, and the rows that were the first to want theirs.
    """
    numbers = slots.take(wanted)
    new = np.flatnonzero(numbers < 0)
    free = wanted[new]
    # Each row bids its turn, as a number below -1. The lowest bid that a slot gets is that of its first row.
    turns = np.arange(-len(new) - 1, -1, dtype=np.int32)
    np.minimum.at(slots, free, turns)
    firsts = new[slots.take(free) == turns]
    slots[wanted[firsts]] = np.arange(count, count + len(firsts), dtype=np.int32)
    numbers[new] = slots.take(free)
    return numbers, firsts


def _blocks(length: int) -> list[slice]:
    return [slice(start, min(start + BLOCK, length)) for start in range(0, length, BLOCK)]
