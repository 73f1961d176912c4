"""A queue of records that can be read as one array."""

import numpy as np

_LEAST_SPARE = 4096  # records


class Window:
    """Records for `seq` in [first, end): appended at one end, dropped at the other."""

    def __init__(self, dtype: np.dtype, first: int) -> None:
        self.first = first
        self.end = first
        self._base = first  # the `seq` of the buffer's first record
        self._buffer = np.zeros(0, dtype)

    @property
    def records(self) -> np.ndarray:
        """A view whose index 0 is `first`."""
        return self._buffer[self.first - self._base : self.end - self._base]

    def extend(self, count: int) -> np.ndarray:
        """Appends zeroed records and returns a view of them."""
        if self.end + count - self._base > len(self._buffer):
            held = self.records
            needed = len(held) + count
            self._buffer = np.zeros(needed + needed // 4 + _LEAST_SPARE, held.dtype)
            self._buffer[: len(held)] = held
            self._base = self.first
        self.end += count
        return self._buffer[self.end - count - self._base : self.end - self._base]

    def pop(self, count: int) -> np.ndarray:
        """Drops the oldest records and returns a view of them, which nothing overwrites."""
        oldest = self.records[:count]
        self.first += count
        return oldest

    def drop_before(self, seq: int) -> None:
        self.first = max(self.first, seq)
