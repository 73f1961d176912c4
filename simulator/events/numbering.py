"""Ordering rows and numbering ids, which is most of the time that it takes to read a large log."""

import numpy as np
import polars as pl

from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.kernels.instructions import prefetch

BLOCK = 1 << 16
"""Rows handled at once, so that temporary arrays stay in the processor's cache."""

_HASHED_AT_ONCE = 1 << 20  # rows; a call to Polars costs as much as hashing 100,000
_MANY_IDS = 1 << 21
_ROWS_AHEAD = 24  # for which a slot is fetched, so that the cache misses overlap


def blocks(length: int, size: int = BLOCK) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def look_up(table: np.ndarray, places: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """`table.take(places)`, without NumPy's copy of all the places as int64. `out` may be `places` itself."""
    out = np.empty(len(places), table.dtype) if out is None else out
    for rows in blocks(len(places)):
        out[rows] = table.take(places[rows])
    return out


def count_each(numbers: np.ndarray, size: int, weights: np.ndarray | None = None) -> np.ndarray:
    """int64[size]: `np.bincount`, likewise without the copy. The weights are whole numbers or a mask."""
    counts = np.zeros(size, np.int64)
    for rows in blocks(len(numbers)):
        np.add.at(counts, numbers[rows].astype(np.intp), 1 if weights is None else weights[rows].astype(np.int64))
    return counts


def stable_order(keys: np.ndarray) -> np.ndarray:
    """`np.argsort(keys, kind="stable")` for whole numbers, a few times faster: each key carries its row's number."""
    if not np.any(keys[1:] < keys[:-1]):
        return np.arange(len(keys))
    row_bits = len(keys).bit_length()
    lowest = int(keys.min())
    if (int(keys.max()) - lowest).bit_length() + row_bits > 64:
        return np.argsort(keys, kind="stable")
    packed = np.empty(len(keys), np.int64)
    for rows in blocks(len(keys)):
        packed[rows] = np.subtract(keys[rows], lowest, dtype=np.int64) << row_bits | np.arange(rows.start, rows.stop)
    packed.view(np.uint64).sort()
    packed &= (1 << row_bits) - 1
    return packed


def renumber(values: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`values[order]` numbered by first appearance, and the value behind each number."""
    numbers = np.full(int(values.max(initial=-1)) + 1, -1, np.int32)  # by value
    renumbered = np.empty(len(order), np.int32)
    distinct = np.empty(len(numbers), np.uint32)
    count = 0
    for rows in blocks(len(order)):
        block = values.take(order[rows]).astype(np.intp)
        renumbered[rows], firsts = _claim(numbers, block, count)
        distinct[count : count + len(firsts)] = block[firsts]
        count += len(firsts)
    return renumbered, distinct[:count]


def number_ids(ids: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """Each id's number in order of first appearance, and the id behind each number as text."""
    numbers, distinct = encode(ids)
    return numbers, distinct.cast(pl.String)


def encode(ids: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """Each id's number in order of first appearance, and the id behind each number."""
    return IdNumbering().add(ids)


class IdNumbering:
    """Numbers ids in order of first appearance, as they come. Several times as fast as a cast to Categorical.

    It holds no id, only two 64-bit hashes of each. With random hashes, any two of a billion ids would have the
    same pair once in 10^20 logs.
    """

    def __init__(self) -> None:
        self.size = 0
        self._hashes = np.empty(0, np.uint64)  # each number's two, side by side
        self._slots = np.zeros(0, np.int32)  # a hash table of numbers plus 1, never over half full
        self._seeds: dict[pl.DataType, int] = {}

    @property
    def has_one_type(self) -> bool:
        """If not, equal ids of different types have different numbers."""
        return len(self._seeds) == 1

    def add(self, ids: pl.Series) -> tuple[np.ndarray, pl.Series]:
        """int32[n]: the number of each. And the ids that are new, in order."""
        seed = self._seeds.setdefault(ids.dtype, 2 * len(self._seeds))
        numbers = np.empty(len(ids), np.int32)
        is_new = np.empty(len(ids), np.bool_)
        for rows in blocks(len(ids), _HASHED_AT_ONCE):
            firsts, seconds = (ids[rows].hash(seed + which).to_numpy(writable=True) for which in (0, 1))
            self._add_hashes(firsts, seconds, numbers[rows], is_new[rows])
        return numbers, ids.filter(is_new)

    def _add_hashes(self, firsts: np.ndarray, seconds: np.ndarray, numbers: np.ndarray, is_new: np.ndarray) -> None:
        for rows in blocks(len(firsts)):
            # Polars only multiplies a whole number, which would leave long runs of full slots.
            mixed = (firsts[rows] ^ firsts[rows] >> 32) * 0x9E3779B97F4A7C15
            self._make_room(self.size + len(mixed))
            self.size = _number(mixed, seconds[rows], self._slots, self._hashes, self.size, numbers[rows], is_new[rows])

    def _make_room(self, size: int) -> None:
        if 2 * size <= len(self._slots):
            return
        old = self._hashes[: 2 * self.size].reshape(-1, 2)
        growth = 4 if size < _MANY_IDS else 2  # filling a new table takes time, and a large one takes memory
        self._slots = np.zeros(growth << size.bit_length(), np.int32)
        self._hashes = np.empty(len(self._slots), np.uint64)
        unused = np.empty(BLOCK, np.int32), np.empty(BLOCK, np.bool_)
        for rows in blocks(self.size):
            _number(old[rows, 0].copy(), old[rows, 1].copy(), self._slots, self._hashes, rows.start, *unused)


@hot_kernel
def _number(
    firsts: np.ndarray,
    seconds: np.ndarray,
    slots: np.ndarray,
    known: np.ndarray,
    size: int,
    numbers: np.ndarray,
    is_new: np.ndarray,
) -> int:
    """Finds each pair of hashes among the `size` that are known, or adds it. Returns how many are known then."""
    last_slot = len(slots) - 1
    for row in range(len(firsts)):
        if row + _ROWS_AHEAD < len(firsts):
            prefetch(slots, np.int64(firsts[row + _ROWS_AHEAD] >> 32) & last_slot)
            prefetch(known, 2 * slots[np.int64(firsts[row + _ROWS_AHEAD // 2] >> 32) & last_slot] - 2)
        slot = np.int64(firsts[row] >> 32) & last_slot
        at = 2 * slots[slot] - 2
        while at >= 0 and (known[at] != firsts[row] or known[at + 1] != seconds[row]):
            slot = (slot + 1) & last_slot
            at = 2 * slots[slot] - 2
        is_new[row] = at < 0
        if at < 0:
            at = 2 * size
            known[at] = firsts[row]
            known[at + 1] = seconds[row]
            size += 1
            slots[slot] = size
        numbers[row] = at >> 1
    return size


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
