"""Sessions reshaped for a network."""

from itertools import pairwise

import numpy as np

from nextclick.recommenders.interface import Sessions


def click_counts(sessions: Sessions, n_items: int) -> np.ndarray:
    return np.bincount(sessions.packed().clicks["item"], minlength=n_items)


def known_clicks(sessions: Sessions, known: np.ndarray) -> Sessions:
    """A packed copy without the clicks on items that `known` does not flag. Some sessions may be left empty."""
    clicks, starts, ends = sessions.packed()
    kept = np.flatnonzero((clicks["item"] < len(known)) & known.take(clicks["item"], mode="clip"))
    return Sessions(clicks[kept], kept.searchsorted(starts), kept.searchsorted(ends))


def pieces(sessions: Sessions, length: int) -> Sessions:
    """Cuts sessions into spans of 2 to `length` clicks, so that each pair of consecutive clicks is in just one."""
    stride = length - 1
    counts = -(-(sessions.lengths - 1) // stride)
    starts = np.repeat(sessions.starts, counts) + stride * places_within(counts)
    return Sessions(sessions.clicks, starts, np.minimum(starts + length, np.repeat(sessions.ends, counts)))


def prefixes(sessions: Sessions) -> Sessions:
    """Every prefix that has a next click, which is `clicks[ends]`."""
    counts = sessions.lengths - 1
    starts = np.repeat(sessions.starts, counts)
    return Sessions(sessions.clicks, starts, starts + places_within(counts) + 1)


def places_within(counts: np.ndarray) -> np.ndarray:
    """[2, 3] gives [0, 1, 0, 1, 2]."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def batches_of_clicks(sessions: Sessions, size: int) -> list[Sessions]:
    """The sessions in order, in batches of about `size` clicks. No session is cut."""
    numbers = (np.cumsum(sessions.lengths) - 1) // size
    bounds = [*np.flatnonzero(np.diff(numbers, prepend=-1)).tolist(), sessions.size]
    return [sessions.take(slice(first, end)) for first, end in pairwise(bounds)]
