"""Random walks over each item's strongest links. A few steps reach items that share no session with the query."""

import numpy as np

from nextclick.recommenders.counting.pairs import PairTable
from nextclick.recommenders.interface import NO_ITEM, Ranking
from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.kernels.instructions import prefetch
from nextclick.recommenders.kernels.ranking import empty_ranking, item_key, write_best
from nextclick.recommenders.ragged import grown

LINKS = 24
"""How many of an item's links a walk may take."""
ORIGINS = 32
"""How many of a list's best items a step goes on from."""

_ITEMS_AT_ONCE = 1 << 16


class ItemGraph:
    """Each item's strongest links in a `PairTable`, with the probability that a walk takes each."""

    def __init__(self, table: PairTable, unit: int) -> None:
        """`unit` is the table's weight for one observation."""
        self._table = table
        self._unit = unit
        self._degrees = np.zeros(0, np.int32)
        self._targets = np.zeros((0, LINKS), np.uint32)
        self._probabilities = np.zeros((0, LINKS), np.float32)
        self._arrived = np.zeros(0, np.float32)  # scratch, by item; all zeros between steps
        self._keys = np.zeros(ORIGINS * LINKS + 1, np.int64)  # scratch

    def refresh(self, items: np.ndarray, n_items: int) -> None:
        """Reads these items' links from the table again."""
        self._degrees = grown(self._degrees, n_items)
        self._arrived = grown(self._arrived, n_items)
        self._targets = grown(self._targets, n_items)
        self._probabilities = grown(self._probabilities, n_items)
        for first in range(0, len(items), _ITEMS_AT_ONCE):
            some = items[first : first + _ITEMS_AT_ONCE]
            strongest = self._table.best(some, LINKS + 1)
            _link(some, *strongest, self._unit, self._degrees, self._targets, self._probabilities)

    def step(self, origins: Ranking, k: int) -> Ranking:
        """The k likeliest items one link on, from origins that are chosen in proportion to their scores."""
        reached = empty_ranking(len(origins.items), k)
        _step(*origins, self._degrees, self._targets, self._probabilities, self._arrived, self._keys, *reached)
        return reached


@hot_kernel
def _link(
    sources: np.ndarray,
    linked: np.ndarray,
    weights: np.ndarray,
    unit: int,
    degrees: np.ndarray,
    targets: np.ndarray,
    probabilities: np.ndarray,
) -> None:
    """Stores the sources' links. A link's probability is its weight / (the source's total + one observation).

    The added observation makes a rarely seen item pass less on.
    """
    for row, source in enumerate(sources):
        degree = 0
        total = float(unit)
        for place in range(linked.shape[1]):
            if degree < LINKS and linked[row, place] != NO_ITEM and linked[row, place] != source:
                targets[source, degree] = linked[row, place]
                probabilities[source, degree] = weights[row, place]
                total += weights[row, place]
                degree += 1
        for link in range(degree):
            probabilities[source, link] /= total
        degrees[source] = degree


@hot_kernel
def _step(
    origins: np.ndarray,
    weights: np.ndarray,
    degrees: np.ndarray,
    targets: np.ndarray,
    probabilities: np.ndarray,
    arrived: np.ndarray,
    keys: np.ndarray,
    items: np.ndarray,
    scores: np.ndarray,
) -> None:
    for query in range(len(origins)):
        for origin in origins[query, :ORIGINS]:
            for link in (0, LINKS - 1):
                prefetch(targets, origin * LINKS + link)
                prefetch(probabilities, origin * LINKS + link)
        n = np.uint64(0)
        for place_in_list in range(min(ORIGINS, origins.shape[1])):
            origin = np.uint32(origins[query, place_in_list])  # NO_ITEM wraps past every item
            weight = weights[query, place_in_list] / weights[query, 0]
            if origin < len(degrees) and weight > 1e-9:
                for link in range(degrees[origin]):
                    target = targets[origin, link]
                    keys[n] = target
                    n += np.uint64(arrived[target] == 0)
                    arrived[target] += weight * probabilities[origin, link]
        for place in range(n):
            target = np.uint32(keys[place])
            keys[place] = item_key(arrived[target], keys[place])
            arrived[target] = 0
        write_best(keys[:n], items[query], scores[query])
