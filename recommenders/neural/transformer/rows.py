"""Sequences packed into rows. Sessions are short, and padding each one would triple the work."""

from typing import NamedTuple

import numpy as np
import torch

from nextclick.recommenders.kernels.compiler import kernel
from nextclick.recommenders.neural.sequences import places_within

PADDING = -1


class PackedRows(NamedTuple):
    """Each field is [rows, width]. A row holds whole sequences end to end, then padding."""

    items: torch.Tensor  # the row of some table that has each place's vector
    wanted: torch.Tensor  # the places whose output is asked for
    positions: torch.Tensor
    sequences: torch.Tensor  # which sequence a place belongs to, or PADDING

    @classmethod
    def of(cls, items: np.ndarray, wanted: np.ndarray, positions: np.ndarray, lengths: np.ndarray) -> "PackedRows":
        """The first three have a value per place, for sequences of these `lengths` end to end."""
        width = int(min(max(32, 2 * lengths.max()), len(items)))
        places = np.repeat(_next_fit(lengths, width), lengths) + places_within(lengths)

        def spread(values: np.ndarray, padding: int = 0) -> torch.Tensor:
            field = np.full((places[-1] // width + 1, width), padding, values.dtype)
            field.ravel()[places] = values
            return torch.from_numpy(field)

        sequences = np.repeat(np.arange(len(lengths)), lengths)
        return cls(spread(items.astype(np.int64)), spread(wanted), spread(positions), spread(sequences, PADDING))

    def to(self, device: torch.device) -> "PackedRows":
        return PackedRows(*(field.to(device) for field in self))

    def batches(self, places: int) -> list["PackedRows"]:
        size = max(1, places // self.items.shape[1])
        return [PackedRows(*fields) for fields in zip(*(field.split(size) for field in self), strict=True)]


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
