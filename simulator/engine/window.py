"""A queue of records that can be read as one array."""

import numpy as np

_LEAST_SPARE = 4096  # records


class Window:
    """Records for `seq` in [first, end): appended at one end, dropped at the other."""

    def __init__(self, dtype: np.dtype, first: int) -> None:
        self.first = first
        self.end = first
        self.base = first
        """The `seq` of the buffer's first record."""
        self.buffer = np.zeros(0, dtype)

    @property
    def records(self) -> np.ndarray:
        """A view whose index 0 is `first`."""
        return self.buffer[self.first - self.base : self.end - self.base]

    def reserve(self, count: int) -> None:
        """Afterwards a kernel may write so many records past the end, if `end` is then raised."""
        if self.end + count - self.base > len(self.buffer):
            held = self.records
            needed = len(held) + count
            self.buffer = np.zeros(needed + needed // 4 + _LEAST_SPARE, held.dtype)
            self.buffer[: len(held)] = held
            self.base = self.first

    def extend(self, count: int) -> np.ndarray:
        """Appends zeroed records and returns a view of them."""
        self.reserve(count)
        self.end += count
        return self.buffer[self.end - count - self.base : self.end - self.base]

    def pop(self, count: int) -> np.ndarray:
        """Drops the oldest records and returns a view of them, which nothing overwrites."""
        oldest = self.records[:count]
        self.first += count
        return oldest

    def drop_before(self, seq: int) -> None:
        self.first = max(self.first, seq)
