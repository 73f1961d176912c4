"""What other sessions clicked after, and around, this session's latest items."""

import numpy as np

from nextclick.recommenders.counting.pair_runs import nearby_clicks, room_for_runs
from nextclick.recommenders.counting.pairs import PairTable
from nextclick.recommenders.counting.sequential_rules import SequentialRules, SequentialRulesConfig
from nextclick.recommenders.hybrid.signals.shares import WHOLE
from nextclick.recommenders.interface import NO_ITEM, Sessions, Update
from nextclick.recommenders.kernels.compiler import hot_kernel, kernel
from nextclick.recommenders.kernels.instructions import prefetch
from nextclick.recommenders.kernels.updates import first_new_place

_RELATIONS = (
    "next after the last item",
    "next after the last two",
    "soon after the last item",
    "near the last item",
    "near the earlier items",
    "soon after the item before",
)
SIGNALS = tuple(f"{measure} {relation}" for relation in _RELATIONS for measure in ("times", "share"))

NEAR_UNIT = 64
"""The weight in `near` of two consecutive clicks."""
_NEAR = 8  # clicks

_EARLIER_ITEMS = 7

_PAIR_ROWS = 1 << 18
"""Pairs of items share this many rows. Sharing does little harm: two pairs seldom lead to the same candidates."""

_SHORT_ROW = 48
"""A row of up to this many cells is quicker scanned than searched."""
_CELLS_PER_CACHE_LINE = 5


class Transitions:
    """Counts which items follow an item, follow a pair of items, or are clicked near an item."""

    def __init__(self) -> None:
        self.soon = SequentialRules(SequentialRulesConfig(steps=3))
        self.near = PairTable(np.append(0, np.rint(NEAR_UNIT / np.sqrt(np.arange(1, _NEAR + 1)))))
        """Links two clicks that are d places apart in a session both ways, by 1 / sqrt(d)."""
        self._next = SequentialRules(SequentialRulesConfig(steps=1))
        self._after_pair = PairTable(np.ones(1))

    def learn(self, update: Update) -> np.ndarray:
        """Returns the items whose rows in `soon` or `near` may have changed."""
        self._next.learn(update)
        self.soon.learn(update)
        changed = []
        n_items = update.n_items
        for sessions, first_new, sign in update.changes():
            changed.append(self.near.add(nearby_clicks(sessions, first_new, _NEAR, _NEAR, sign), n_items, n_items))
            runs = room_for_runs(sessions, first_new, 0)
            self._after_pair.add(runs[: _write_after_pair(*sessions, first_new, sign, runs)], _PAIR_ROWS, n_items)
        return np.concatenate(changed)

    def describe(self, queries: Sessions, own: np.ndarray, candidates: np.ndarray, signals: np.ndarray) -> None:
        """Writes into zeroed `signals[SIGNALS, query, candidate]`. `own` has the distinct items, newest first."""
        last = np.ascontiguousarray(own[:, :1])
        relations = (
            (self._next.rules, last, self._next.unit),
            (self._after_pair, _last_pairs(*queries), 1),
            (self.soon.rules, last, self.soon.unit),
            (self.near, last, NEAR_UNIT),
            (self.near, np.ascontiguousarray(own[:, 1 : 1 + _EARLIER_ITEMS]), NEAR_UNIT),
            (self.soon.rules, np.ascontiguousarray(own[:, 1:2]), self.soon.unit),
        )
        for number, (table, sources, unit) in enumerate(relations):
            times, shares = signals[2 * number : 2 * number + 2]
            _write_links(table.rows.values, table.rows.spans, unit, sources, candidates, times, shares)


@hot_kernel
def _row_of_pair(clicks: np.ndarray, at: int) -> int:
    """Hashes the items of this click and the one before it to a row of the table."""
    return ((np.int64(clicks[at - 1]["item"]) * 40_503 + clicks[at]["item"]) * 2_654_435_761 >> 16) % _PAIR_ROWS


@kernel
def _last_pairs(clicks: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    rows = np.full((len(starts), 1), NO_ITEM, np.int32)
    for query in range(len(starts)):
        if ends[query] - starts[query] > 1:
            rows[query] = _row_of_pair(clicks, ends[query] - 1)
    return rows


@hot_kernel
def _write_after_pair(
    clicks: np.ndarray, starts: np.ndarray, ends: np.ndarray, first_new: int, sign: int, runs: np.ndarray
) -> int:
    """Writes a run from each two consecutive clicks to the new click after them. Returns the number of runs."""
    n = 0
    for session in range(len(starts)):
        new = first_new_place(clicks, starts[session], ends[session], first_new)
        for at in range(max(new, starts[session] + 2), ends[session]):
            run = runs[n]
            run["source"] = _row_of_pair(clicks, at - 1)
            run["item"] = clicks[at]["item"]
            run["first"] = 0
            run["end"] = 1
            run["times"] = sign
            n += 1
    return n


@hot_kernel
def _scan_row(row: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> int:
    """Writes each target's weight in a short row, and returns their sum. Each cell is compared with all targets."""
    weights[:] = 0
    total = 0
    for cell in row:
        target = cell["target"]
        weight = np.float32(cell["weight"])
        found = False
        for column in range(len(targets)):
            weights[column] += weight if targets[column] == target else np.float32(0)
            found |= targets[column] == target
        total += cell["weight"] * found
    return total


@hot_kernel
def _search_row(row: np.ndarray, targets: np.ndarray, places: np.ndarray, weights: np.ndarray) -> int:
    """Does what `_scan_row` does, for a long row.

    The targets' binary searches advance together, so that none waits for memory or a branch.
    """
    places[:] = 0
    span = len(row)
    while span > 1:
        half = np.uint32(span // 2)
        for column in range(len(targets)):
            not_past = (np.int64(row[places[column] + half]["target"]) - targets[column] - 1) >> 63
            places[column] += half & not_past
        span -= int(half)
    total = 0
    for column in range(len(targets)):
        cell = row[places[column]]
        weight = cell["weight"] * (cell["target"] == targets[column])
        weights[column] = weight
        total += weight
    return total


@hot_kernel
def _prefetch_rows(cells: np.ndarray, spans: np.ndarray, sources: np.ndarray) -> None:
    for source in sources:
        if 0 <= source < len(spans):
            for place in range(0, min(spans[source]["length"], 2 * _SHORT_ROW), _CELLS_PER_CACHE_LINE):
                prefetch(cells, spans[source]["start"] + place)


@kernel
def _write_links(
    cells: np.ndarray,
    spans: np.ndarray,
    unit: int,
    sources: np.ndarray,
    candidates: np.ndarray,
    times: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Adds each candidate's links from `sources[query]`: twice their count to `times`, their mean share to `shares`.

    `unit` is the table's weight for one observation. One observation is added to each share's total, so that a link
    seen once does not look certain.
    """
    places = np.empty(candidates.shape[1], np.uint32)
    weights = np.empty(candidates.shape[1], np.float32)
    for query in range(len(candidates)):
        _prefetch_rows(cells, spans, sources[min(query + 1, len(sources) - 1)])
        n_sources = 0
        for source in sources[query]:
            n_sources += source != NO_ITEM
        for source in sources[query]:
            if 0 <= source < len(spans) and spans[source]["length"]:
                start = spans[source]["start"]
                length = spans[source]["length"]
                row = cells[start : start + length]
                targets = candidates[query]
                total = (
                    _scan_row(row, targets, weights)
                    if length <= _SHORT_ROW
                    else _search_row(row, targets, places, weights)
                )
                to_times = np.float32(2 / unit)
                to_share = np.float32(WHOLE / (total + unit) / n_sources)
                for column in range(len(weights)):
                    times[query, column] += weights[column] * to_times
                    shares[query, column] += weights[column] * to_share
