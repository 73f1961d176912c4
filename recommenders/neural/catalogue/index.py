"""Takes queries through the catalogue a tile at a time, so that their bounds stay in the processor's cache."""

import numpy as np

from nextclick.recommenders.interface import Ranking
from nextclick.recommenders.kernels.compiler import kernel
from nextclick.recommenders.kernels.ranking import empty_ranking
from nextclick.recommenders.neural.catalogue.bounds import BLOCK, RoundedItems, rounded, upper_bounds
from nextclick.recommenders.neural.catalogue.selection import offer_tile, start_search, write_lists
from nextclick.recommenders.neural.tiles import TILE_ROWS
from nextclick.recommenders.ragged import grown
from nextclick.recommenders.threads import run_shares

QUERIES_PER_TILE = 4 * TILE_ROWS
BLOCKS_PER_TILE = 4096 // BLOCK


class ItemIndex:
    def __init__(self, table: np.ndarray, known: np.ndarray) -> None:
        """`table` has a row per item: its vector, then its bias. Only the `known` items are ever listed."""
        self._table = table
        self._size = 0
        self._items = np.zeros(0, np.int64)  # the first `_size` are those that can be listed, in any order
        self._places = np.zeros(0, np.int64)  # by item: its place among them
        self._known = np.zeros(0, np.bool_)
        self._rounded = RoundedItems.blank(table.shape[1] - 1)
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
        queries, copies = _distinct_queries(vectors)  # sessions often begin alike
        items, scores = empty_ranking(len(queries), k)
        catalogue = self._table, self._rounded, self._items[: self._size]
        shares = max(1, min(threads, len(queries) // QUERIES_PER_TILE))
        run_shares(lambda share: _search(queries, *catalogue, items, scores, share, shares), shares)
        return Ranking(items.take(copies, axis=0), scores.take(copies, axis=0))


@kernel
def _search(
    queries: np.ndarray,
    table: np.ndarray,
    rounded_items: RoundedItems,
    items: np.ndarray,
    best_items: np.ndarray,
    best_scores: np.ndarray,
    share: int,
    shares: int,
) -> None:
    blocks = -(-len(items) // BLOCK)
    tiles = -(-blocks // BLOCKS_PER_TILE)
    for first_query in range(share * QUERIES_PER_TILE, len(queries), shares * QUERIES_PER_TILE):
        rows = slice(first_query, first_query + QUERIES_PER_TILE)
        search = start_search(queries[rows], table, best_items.shape[1], BLOCKS_PER_TILE * BLOCK)
        rounded_queries = rounded(search.queries, np.arange(len(search.queries)))
        # The sooner good items are found, the more of the others are passed over. On a news site those are the
        # newest, and in a shop the oldest. So the last tile comes first, and then the others from the start.
        for turn in range(tiles):
            tile = (turn - 1) % tiles
            first = blocks * tile // tiles
            end = blocks * (tile + 1) // tiles
            offer_tile(search, upper_bounds(rounded_queries, rounded_items, first, end), items[first * BLOCK :])
        write_lists(search, best_items[rows], best_scores[rows])


@kernel
def _distinct_queries(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The vectors with a 1 for the bias, less nearly all repeats, and the place of each vector among them."""
    n, units = vectors.shape
    queries = np.empty((n, units + 1), np.float32)
    places = np.empty(n, np.int64)
    latest = np.full(16 * n, -1, np.int32)  # by hash: the place of the last query that had it
    bits = vectors.view(np.uint32)
    count = 0
    for row in range(n):
        slot = np.int64(bits[row].sum()) % len(latest)
        is_repeat = latest[slot] >= 0
        for unit in range(units if is_repeat else 0):
            is_repeat &= queries[latest[slot], unit] == vectors[row, unit]
        if not is_repeat:
            for unit in range(units):
                queries[count, unit] = vectors[row, unit]
            queries[count, units] = 1
            latest[slot] = count
            count += 1
        places[row] = latest[slot]
    return queries[:count], places
