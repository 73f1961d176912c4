"""Growable storage for kernels: flat arrays only, so that appending allocates nothing."""

import numpy as np
from numpy.typing import DTypeLike

from nextclick.recommenders.kernels.compiler import hot_kernel

SPAN = np.dtype([("start", np.int64), ("length", np.int32), ("capacity", np.int32), ("wanted", np.int32)], align=True)
"""Where a row lies. `wanted` is the extra room asked for during a `reserve`, and 0 at other times."""

_ONE_EACH = np.zeros(0, np.int32)


def grown(array: np.ndarray, size: int) -> np.ndarray:
    """The array itself if it has `size` rows, or else a zero-padded copy with some to spare."""
    if len(array) >= size:
        return array
    larger = np.zeros((size + size // 8 + 16, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


class Ragged:
    """Lists of any length in one array. Row r is `values[start : start + length]`, by `spans[r]`.

    Call `reserve`, then let a kernel write past a row's end and raise its length.
    """

    def __init__(self, dtype: DTypeLike) -> None:
        self.values = np.zeros(0, dtype)
        self.spans = np.zeros(0, SPAN)
        self.used = 0

    def reserve(self, rows: np.ndarray, n_rows: int, counts: np.ndarray = _ONE_EACH) -> None:
        """Makes room for `counts[i]` more values in `rows[i]`, or for one more if there are no counts.

        A row may be named several times. Rows may move, and `values` and `spans` may be replaced by new arrays.
        """
        self.spans = grown(self.spans, n_rows)
        self.used = move_full_rows(self.values, self.spans, self.used, rows, counts)
        if self.used < 0:
            self.repack()

    def repack(self) -> None:
        """Copies the rows to a new array, with the room that `move_full_rows` could not find."""
        needed = int(self.spans["length"].sum() + self.spans["wanted"].sum())
        values = np.zeros(3 * needed + len(self.spans), self.values.dtype)
        self.used = _repack(self.values, values, self.spans)
        self.values = values


@hot_kernel
def _copy_row(source: np.ndarray, target: np.ndarray, span: np.void, start: int, capacity: int) -> int:
    """Copies a row to `target[start:]` and points its span there. Returns the end of its room."""
    for i in range(span["length"]):
        target[start + i] = source[span["start"] + i]
    span["start"] = start
    span["capacity"] = capacity
    return start + capacity


@hot_kernel
def move_full_rows(values: np.ndarray, spans: np.ndarray, used: int, rows: np.ndarray, counts: np.ndarray) -> int:
    """Moves each row that lacks room to the unused end of `values`, and returns where the unused part now starts.

    If `values` is too short it returns -1, and leaves `wanted` set for `Ragged.repack`.
    """
    for i, row in enumerate(rows):
        spans[row]["wanted"] += counts[i] if len(counts) else 1
    for row in rows:
        span = spans[row]
        needed = span["length"] + span["wanted"]
        if needed > span["capacity"]:
            capacity = needed + needed // 2 + 2
            if used + capacity > len(values):
                return -1
            used = _copy_row(values, values, span, used, capacity)
    for row in rows:
        spans[row]["wanted"] = 0
    return used


@hot_kernel
def _repack(source: np.ndarray, target: np.ndarray, spans: np.ndarray) -> int:
    """Copies every row into a new array, each with a quarter to spare. Returns where the unused part starts."""
    used = 0
    for row in range(len(spans)):
        span = spans[row]
        needed = span["length"] + span["wanted"]
        used = _copy_row(source, target, span, used, needed + needed // 4)
        span["wanted"] = 0
    return used
