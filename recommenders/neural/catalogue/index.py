"""Takes queries through the catalogue a tile at a time, so that their bounds stay in the processor's cache."""

import numpy as np

from nextclick.recommenders.interface import Ranking
from nextclick.recommenders.kernels.ranking import empty_ranking
from nextclick.recommenders.neural.catalogue.bounds import Rounded, upper_bounds
from nextclick.recommenders.neural.catalogue.selection import TileSearch, offer_tile, write_lists
from nextclick.recommenders.neural.hardware import side_by_side
from nextclick.recommenders.ragged import grown

QUERIES_PER_TILE = 128
SCORES_PER_TILE = 1 << 18


class ItemIndex:
    def __init__(self, table: np.ndarray, known: np.ndarray) -> None:
        """`table` has a row per item: its vector, then its bias. Only the `known` items are ever listed."""
        self._table = table
        self._size = 0
        self._items = np.zeros(0, np.int64)  # the first `_size` are those that can be listed, in any order
        self._places = np.zeros(0, np.int64)  # by item: its place among them
        self._known = np.zeros(0, np.bool_)
        self._rounded = Rounded.blank(0, table)
        self.refresh(table, known, np.flatnonzero(known))

    def refresh(self, table: np.ndarray, known: np.ndarray, changed: np.ndarray) -> None:
        """Follows a change to some rows. The table may be a longer one now, and those rows may be newly known."""
        self._table = table
        self._known = grown(self._known, len(table))
        self._places = grown(self._places, len(table))
        changed = changed[known[changed]].astype(np.int64)
        new = np.unique(changed[~self._known[changed]])
        end = self._size + len(new)
        if end > len(self._items):
            self._items = grown(self._items, end)
            self._rounded = self._rounded.with_room(len(self._items))
        self._known[new] = True
        self._items[self._size : end] = new
        self._places[new] = np.arange(self._size, end)
        self._size = end
        self._rounded.write(table, changed, self._places[changed])

    def top(self, vectors: np.ndarray, k: int, threads: int = 1) -> Ranking:
        """A list per session vector. A vector of zeros says that nothing is known, and gets an empty list."""
        vectors, copies = _distinct(vectors)  # sessions often begin alike
        items, scores = empty_ranking(len(vectors), k)
        tiles = [slice(first, first + QUERIES_PER_TILE) for first in range(0, len(vectors), QUERIES_PER_TILE)]
        side_by_side(lambda rows: self._search(vectors[rows], Ranking(items[rows], scores[rows])), tiles, threads)
        return Ranking(items[copies], scores[copies])

    def _search(self, vectors: np.ndarray, ranking: Ranking) -> None:
        n, k = ranking.items.shape
        queries = np.column_stack([vectors, np.ones(n, np.float32)])
        rounded = Rounded.of(queries)
        width = SCORES_PER_TILE >> (n - 1).bit_length()
        search = TileSearch.of(queries, self._table, k, width)
        # The sooner good items are found, the more of the others are passed over. On a news site those are the
        # newest, and in a shop the oldest.
        tiles = [slice(max(0, end - width), end) for end in range(self._size, 0, -width)]
        for tile in tiles[:1] + tiles[:0:-1]:
            offer_tile(search, upper_bounds(rounded, self._rounded, tile), self._items[tile])
        write_lists(search, np.count_nonzero(vectors, axis=1) > 0, *ranking)


def _distinct(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, and the place of each row among them."""
    as_bytes = np.ascontiguousarray(rows).view(np.dtype((np.void, rows[0].nbytes))).ravel()
    _, firsts, places = np.unique(as_bytes, return_index=True, return_inverse=True)
    return rows[firsts], places
