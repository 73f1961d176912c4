"""From a model's ranking to the list that is served: excluded and unavailable items out, popular items in."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec import Struct

from nextclick.recommenders.counting.popularity import ClickCounts
from nextclick.recommenders.interface import NO_ITEM, RECENT_CLICKS, Ranking, Sessions, Update
from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.ragged import grown
from nextclick.simulator.engine.catalogue import Catalogue, is_available
from nextclick.simulator.engine.kernels import brief_kernel
from nextclick.simulator.protocol.rules import Rules

_EXCLUDED_CLICKS = {"none": 0, "last": 1, "seen": RECENT_CLICKS}
_NO_FILL = np.zeros(0, np.int32)
_FILL_RAN_OUT = -1
_DEEPER = 4  # how many times deeper each further try ranks
_PLACES_PER_CALL = 1 << 21  # in the rankings of a further try, so that memory stays level

_ALL_ROWS = np.zeros(0, np.int64)

Recommend = Callable[[Sessions, int], Ranking]


class Wishes(Struct, frozen=True, gc=False):
    """What the requests behind some queries ask for, beyond the run's rules."""

    k: int  # the length of every list
    excluded: np.ndarray  # int32[n, any]: items to leave out of each list, padded with NO_ITEM; or no rows for none

    @classmethod
    def of(cls, k: int, excluded: Sequence[Sequence[int]] = ()) -> "Wishes":
        width = max(map(len, excluded), default=0)
        padded = np.full((len(excluded) if width else 0, width), NO_ITEM, np.int32)
        for row, items in zip(padded, excluded, strict=False):
            row[: len(items)] = items
        return cls(k, padded)

    def take(self, rows: slice) -> "Wishes":
        return Wishes(self.k, self.excluded[rows]) if len(self.excluded) else self


class ListRules:
    """Makes each list the best k of the items that it may show.

    Models know nothing of this. They are asked for more than k items, and again for yet more wherever too few of those
    were allowed. Since a deeper ranking only extends a shorter one, the depth changes no list.
    """

    def __init__(self, rules: Rules, history: Update, catalogue: Catalogue) -> None:
        self._excluded_clicks = _EXCLUDED_CLICKS[rules.exclude]
        self._counts = ClickCounts() if rules.fill == "popular" else None
        self._catalogue = catalogue
        self._n_history_items = history.n_items
        self._barred = np.zeros(0, np.bool_)  # scratch, by item
        self._short = np.zeros(0, np.int64)  # scratch
        self._fill: np.ndarray | None = None  # the most clicked items, once a list has been made since they changed
        self._fill_depth = 0
        self.learn(history)

    def learn(self, update: Update) -> None:
        if self._counts:
            self._counts.learn(update)
            self._fill = None

    def write(
        self,
        recommend: Recommend,
        queries: Sessions,
        wishes: Wishes,
        lists: np.ndarray,
        model: int,
        only: np.ndarray = _ALL_ROWS,
    ) -> None:
        """Writes one model's lists into int32[queries, models, wishes.k], or into only the rows in that array."""
        asked = queries if only is _ALL_ROWS else queries.take(only)
        # Enough for k items to outlast `--exclude`, and nearly always enough with a third of all items barred.
        depth = wishes.k + self._excluded_clicks
        if self._excluded_clicks > 1:
            depth = min(depth, wishes.k + int(asked.lengths.max()))
        if self._catalogue.bars_items or len(wishes.excluded):
            depth += wishes.k // 2 + 8
        short = self._compose(recommend(asked, depth).items, only, queries, wishes, lists, model)
        while short:
            depth = self._deeper(depth)
            at_once = max(1, _PLACES_PER_CALL // depth)
            parts = np.split(np.array(short), range(at_once, len(short), at_once))
            short = []
            for rows in parts:
                short += self._compose(recommend(queries.take(rows), depth).items, rows, queries, wishes, lists, model)

    def _deeper(self, depth: int) -> int:
        """Stops once at the number of items, as a plug-in may not expect to be asked for more than there are."""
        if depth < self._n_history_items:
            return min(_DEEPER * depth, self._n_history_items)
        return _DEEPER * depth

    def _compose(
        self, ranked: np.ndarray, rows: np.ndarray, queries: Sessions, wishes: Wishes, lists: np.ndarray, model: int
    ) -> list[int]:
        """Writes these rows of the lists, and returns those that need a deeper ranking."""
        catalogue = self._catalogue
        if len(self._barred) < len(catalogue.item_ids) or len(self._short) < len(ranked):
            self._barred = grown(self._barred, len(catalogue.item_ids))
            self._short = grown(self._short, len(ranked))
        fill = self._fetch_fill(ranked.shape[1]) if self._fill is None else self._fill
        availability = catalogue.availability
        while True:
            n_short = _write_lists(
                ranked,
                fill,
                self._fill_depth,
                rows,
                queries.clicks,
                queries.starts,
                queries.ends,
                self._excluded_clicks,
                wishes.excluded,
                availability.rows,
                availability.bounds,
                availability.flips,
                self._barred,
                lists,
                model,
                self._short,
            )
            if n_short != _FILL_RAN_OUT:
                return self._short[:n_short].tolist() if n_short else []
            fill = self._fetch_fill(_DEEPER * self._fill_depth)

    def _fetch_fill(self, depth: int) -> np.ndarray:
        self._fill = self._counts.most_clicked(depth) if self._counts else _NO_FILL
        self._fill_depth = depth
        return self._fill


@hot_kernel
def _mark(barred: np.ndarray, items: np.ndarray, value: bool) -> None:
    for item in items:
        if item != NO_ITEM:
            barred[item] = value


@hot_kernel
def _extend(
    served: np.ndarray, length: int, offered: np.ndarray, barred: np.ndarray, availability: tuple, time: int
) -> int:
    """Appends the offered items that are available and not barred, bars them, and returns the list's new length."""
    rows, bounds, flips = availability
    for item in offered:
        if length == len(served) or item == NO_ITEM:
            break
        if not barred[item] and (len(rows) == 0 or is_available(rows, bounds, flips, item, time)):
            served[length] = item
            barred[item] = True
            length += 1
    return length


@brief_kernel
def _write_lists(
    ranked: np.ndarray,
    fill: np.ndarray,
    fill_depth: int,
    rows: np.ndarray,
    clicks: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    excluded_clicks: int,
    excluded_items: np.ndarray,
    item_rows: np.ndarray,
    bounds: np.ndarray,
    flips: np.ndarray,
    barred: np.ndarray,
    lists: np.ndarray,
    model: int,
    short: np.ndarray,
) -> int:
    """Writes the list of the query `rows[i]` from `ranked[i]`, or that of the query i if there are no `rows`.

    Notes in `short` the rows whose ranking was not deep enough, and counts them. Stops if the fill was not.
    `barred` marks the items that the list in hand may not take. It is all False between lists.
    """
    availability = (item_rows, bounds, flips)  # a named tuple would cost every call from Python a few microseconds
    n_short = 0
    for i in range(len(ranked)):
        query = rows[i] if len(rows) else i
        served = lists[query, model]
        time = clicks[ends[query] - 1]["time"]
        own = clicks[max(starts[query], ends[query] - excluded_clicks) : ends[query]]
        for click in own:
            barred[click["item"]] = True
        if len(excluded_items):
            _mark(barred, excluded_items[query], True)

        # The fill has its turn only when the model has nothing more to offer, at any depth.
        length = _extend(served, 0, ranked[i], barred, availability, time)
        model_has_more = ranked[i, -1] != NO_ITEM
        if not model_has_more:
            length = _extend(served, length, fill, barred, availability, time)
        served[length:] = NO_ITEM

        for click in own:
            barred[click["item"]] = False
        if len(excluded_items):
            _mark(barred, excluded_items[query], False)
        for item in served[:length]:
            barred[item] = False

        if length < len(served) and model_has_more:
            short[n_short] = query
            n_short += 1
        elif length < len(served) and len(fill) == fill_depth:
            return _FILL_RAN_OUT
    return n_short
