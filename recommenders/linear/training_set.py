"""Chooses the sessions and items that SLIST is fitted on. The limits here bound its memory."""

import logging
from typing import NamedTuple

import numpy as np

from nextclick.recommenders.interface import DAY, RECENT_CLICKS, Sessions

MAX_CLICKS = 10_000_000
MAX_PAIRS = 100_000_000
"""A session of L clicks has L * L pairs, and each distinct pair of items takes 12 bytes."""

_OLDEST_AGE = 20
"""In units of the decay time. An older session would weigh less than 2e-9."""

_log = logging.getLogger("nextclick")


class TrainingSet(NamedTuple):
    """Session s is `clicked[starts[s]:starts[s + 1]]`, and may be empty. An item is known by its place in `items`."""

    items: np.ndarray  # int32[modelled items], ascending
    clicked: np.ndarray  # int32[clicks]
    starts: np.ndarray  # int64[sessions + 1]
    weights: np.ndarray  # float64[sessions]


def training_set(history: Sessions, decay_days: float, max_items: int) -> TrainingSet:
    """The newest sessions that fit the limits, less their clicks on all but the `max_items` most clicked items.

    A session's weight falls by e with each `decay_days` of age, and its clicks count by that weight.
    """
    decay = decay_days * DAY
    newest = history.take(slice(-1, None)).last_clicks["time"].max(initial=0)
    recent = history.ending_from(newest - int(_OLDEST_AGE * decay))
    sessions = _newest_within_limits(recent).packed()
    weights = np.exp((sessions.last_clicks["time"] - newest) / decay)

    clicked = sessions.clicks["item"]
    items = _most_clicked(clicked, np.repeat(weights, sessions.lengths), max_items)
    is_kept = np.isin(clicked, items)
    kept_before = np.append(0, np.cumsum(is_kept))
    starts = kept_before[np.append(0, sessions.ends)]
    return TrainingSet(items, np.searchsorted(items, clicked[is_kept]).astype(np.int32), starts, weights)


def _newest_within_limits(sessions: Sessions) -> Sessions:
    newest = sessions.take(slice(-MAX_CLICKS, None)).latest(RECENT_CLICKS)
    lengths = newest.lengths[::-1]
    count = np.count_nonzero((np.cumsum(lengths) <= MAX_CLICKS) & (np.cumsum(lengths**2) <= MAX_PAIRS))
    if count < sessions.size:
        _log.warning(f"slist is fitted on the newest {count:,} of {sessions.size:,} sessions, to bound its memory.")
    return newest.take(slice(newest.size - count, None))


def _most_clicked(clicked: np.ndarray, weights: np.ndarray, max_items: int) -> np.ndarray:
    totals = np.bincount(clicked, weights)
    items = np.flatnonzero(totals)
    if len(items) > max_items:
        _log.warning(f"slist lists only the {max_items:,} items most clicked of late, out of {len(items):,}.")
        items = np.sort(items[np.argsort(-totals[items], kind="stable")[:max_items]])
    return items.astype(np.int32)
