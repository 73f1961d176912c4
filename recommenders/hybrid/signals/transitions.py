"""What other sessions clicked after, and around, this session's latest items."""

import numpy as np

from nextclick.recommenders.counting.pairs import PairTable, in_chunks
from nextclick.recommenders.counting.sequential_rules import SequentialRules, SequentialRulesConfig
from nextclick.recommenders.hybrid.signals.links import write_links
from nextclick.recommenders.interface import NO_ITEM, Sessions, Update
from nextclick.recommenders.kernels.compiler import hot_kernel, kernel
from nextclick.recommenders.kernels.updates import first_new_place

_RELATIONS = (
    "next after the last item",
    "next after the last two",
    "soon after the last item",
    "near the last item",
    "near the earlier items",
)
SIGNALS = tuple(f"{measure} {relation}" for relation in _RELATIONS for measure in ("times", "share"))

NEAR_UNIT = 64
"""The weight in `near` of two consecutive clicks."""
_NEAR_WEIGHTS = np.rint(NEAR_UNIT / np.sqrt(np.arange(1, 9))).astype(np.int64)  # by distance, from 1

_EARLIER_ITEMS = 7

_PAIR_ROWS = 1 << 18
"""Pairs of items share this many rows. Sharing does little harm: two pairs seldom lead to the same candidates."""


class Transitions:
    def __init__(self) -> None:
        self.soon = SequentialRules(SequentialRulesConfig(steps=3))
        self.near = PairTable()
        """Links two clicks that are d places apart in a session both ways, by 1 / sqrt(d)."""
        self._next = SequentialRules(SequentialRulesConfig(steps=1))
        self._after_pair = PairTable()

    def learn(self, update: Update) -> np.ndarray:
        """Returns the items whose rows in `soon` or `near` may have changed."""
        self._next.learn(update)
        self.soon.learn(update)
        changed = np.zeros(update.n_items, np.bool_)
        for sessions, first_new, sign in ((update.sessions, update.first_new, 1), (update.forgotten, 0, -1)):
            for chunk, pairs in in_chunks(sessions, sessions.lengths * 2 * len(_NEAR_WEIGHTS)):
                self.near.add(pairs[: _write_near(*chunk, first_new, sign, pairs, changed)], update.n_items)
                self._after_pair.add(pairs[: _write_after_pair(*chunk, first_new, sign, pairs)], _PAIR_ROWS)
        return np.flatnonzero(changed)

    def describe(self, queries: Sessions, own: np.ndarray, candidates: np.ndarray, signals: np.ndarray) -> None:
        """Writes into zeroed `signals[SIGNALS, query, candidate]`. `own` has the distinct items, newest first."""
        last = np.ascontiguousarray(own[:, :1])
        relations = (
            (self._next.rules, last, self._next.unit),
            (self._after_pair, _last_pairs(*queries), 1),
            (self.soon.rules, last, self.soon.unit),
            (self.near, last, NEAR_UNIT),
            (self.near, np.ascontiguousarray(own[:, 1 : 1 + _EARLIER_ITEMS]), NEAR_UNIT),
        )
        for number, (table, sources, unit) in enumerate(relations):
            write_links(table, unit, sources, candidates, signals[2 * number : 2 * number + 2])


@hot_kernel
def _row_of_pair(clicks: np.ndarray, at: int) -> int:
    """The row for this click and the one before it."""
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
    clicks: np.ndarray, starts: np.ndarray, ends: np.ndarray, first_new: int, sign: int, pairs: np.ndarray
) -> int:
    n = 0
    for session in range(len(starts)):
        new = first_new_place(clicks, starts[session], ends[session], first_new)
        for at in range(max(new, starts[session] + 2), ends[session]):
            pairs[n]["source"], pairs[n]["target"] = _row_of_pair(clicks, at - 1), clicks[at]["item"]
            pairs[n]["weight"] = sign
            n += 1
    return n


@hot_kernel
def _write_near(
    clicks: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    first_new: int,
    sign: int,
    pairs: np.ndarray,
    changed: np.ndarray,
) -> int:
    n = 0
    for session in range(len(starts)):
        new = first_new_place(clicks, starts[session], ends[session], first_new)
        for at in range(new, ends[session]):
            for back in range(min(len(_NEAR_WEIGHTS), at - starts[session])):
                earlier, later = clicks[at - back - 1]["item"], clicks[at]["item"]
                for source, target in ((earlier, later), (later, earlier)):
                    pairs[n]["source"], pairs[n]["target"] = source, target
                    pairs[n]["weight"], changed[source] = sign * _NEAR_WEIGHTS[back], True
                    n += 1
    return n
