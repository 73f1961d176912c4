"""Everything random in training, from one seed. The global generators of NumPy and torch are left alone."""

import math
from collections.abc import Iterator

import numpy as np
import torch

from nextclick.recommenders.neural.tables import zeros

POOL = 1 << 18
"""Random numbers are drawn about this many at a time: a draw per step would cost more than the step's arithmetic."""


class RandomSource:
    def __init__(self, seed: int, device: torch.device) -> None:
        self.rng = np.random.default_rng(seed)
        self.device = device
        self._masks: dict[float, torch.Tensor] = {}

    def uniform(self, limit: float, *shape: int) -> torch.Tensor:
        return torch.from_numpy(self.rng.random(shape, np.float32)).sub_(0.5).mul_(2 * limit).to(self.device)

    def glorot(self, rows: int, columns: int, blocks: int = 1) -> torch.Tensor:
        """`blocks` Glorot-uniform matrices side by side."""
        return self.uniform(math.sqrt(6 / (rows + columns)), rows, columns * blocks)

    def item_table(self, n_items: int, units: int) -> torch.Tensor:
        """A row per item: a Glorot-uniform vector, then a bias of zero."""
        table = zeros(n_items, units + 1, self.device)
        table[:, :-1] = self.glorot(n_items, units)
        return table

    def dropout_mask(self, rate: float, shape: torch.Size) -> torch.Tensor:
        """Zero with probability `rate`, and 1 on average. It is a random stretch of a long mask, so read only."""
        size = shape.numel()
        pool = self._masks.get(rate)
        if pool is None or len(pool) < size + POOL:
            kept = self.rng.random(2 * size + POOL, np.float32) >= rate
            pool = self._masks[rate] = torch.from_numpy(kept).to(self.device) / (1 - rate)
        start = int(self.rng.random() * POOL)
        return pool[start : start + size].view(shape)

    def dropout(self, signal: torch.Tensor, rate: float) -> torch.Tensor:
        return signal * self.dropout_mask(rate, signal.shape).to(signal.dtype)

    def samples(self, counts: np.ndarray, alpha: float, size: int) -> Iterator[np.ndarray]:
        """Endless samples of `size` items, each drawn independently in proportion to its count to the power `alpha`."""
        steps = max(POOL, len(counts)) // (size + 1) + 1
        items = np.flatnonzero(counts)
        weights = counts[items] ** alpha
        shares = weights / weights.sum()
        while True:
            drawn = np.repeat(items, self.rng.multinomial(steps * size, shares))
            self.rng.shuffle(drawn)
            yield from drawn.reshape(steps, size)
