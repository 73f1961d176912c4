"""What the session's own clicks say: which items it comes back to, in what pattern, and how long it stays on each."""

import numpy as np

from nextclick.recommenders.interface import NO_ITEM, NO_SEQ, RECENT_CLICKS, Sessions
from nextclick.recommenders.kernels.compiler import hot_kernel

OWN_ITEMS = 24
"""How many of a session's latest distinct items are candidates."""

_ITEM_SIGNALS = (
    "its clicks",
    "how lately it was clicked",
    "its place among the distinct items",
    "the position of its first click",
    "it is the last click",
    "it is the click before the last",
    "it is the first click",
    "times it followed itself",
    "times it followed the last item",
    "times it followed the last two items",
    "times it preceded the last item",
)
_SESSION_SIGNALS = (
    "length",
    "clicks that repeat an item",
    "share of clicks that repeat the one before",
    "share of clicks that go further back",
    "earlier clicks on the last item",
    "how lately the last item was clicked before",
    "the last click repeated the one before",
    "the click before the last did",
)
SIGNALS = _ITEM_SIGNALS + _SESSION_SIGNALS

PAUSE_SIGNALS = ("seconds spent on it", "seconds before the last click", "mean seconds between clicks")

_USUAL_PAUSE = 60.0  # seconds; taken for a made-up prefix, which has no times
_LONGEST_PAUSE = 1800.0

# The ranker sees log(1 + signal), so flags and fractions are scaled up to be told apart.
_TRUE = 3
_FRACTION_SCALE = 16

_N_ITEM_SIGNALS = len(_ITEM_SIGNALS)


@hot_kernel
def write_own_items(clicks: np.ndarray, starts: np.ndarray, ends: np.ndarray, own: np.ndarray) -> None:
    """Fills each row of `own`, which starts as NO_ITEM, with the session's distinct items, newest first."""
    for query in range(len(starts)):
        found = 0
        for at in range(ends[query] - 1, max(starts[query], ends[query] - RECENT_CLICKS) - 1, -1):
            if found < own.shape[1] and _place_of(clicks[at]["item"], own[query]) == found:
                own[query, found] = clicks[at]["item"]
                found += 1


@hot_kernel
def describe_session(
    clicks: np.ndarray, starts: np.ndarray, ends: np.ndarray, own: np.ndarray, signals: np.ndarray
) -> None:
    """Writes into zeroed `signals[SIGNALS, query, candidate]`. A query's first candidates are its `own` items."""
    for query in range(len(starts)):
        recent = clicks[max(starts[query], ends[query] - RECENT_CLICKS) : ends[query]]
        _describe_items(recent, own[query], signals[:, query])
        for offset, value in enumerate(_session_signals(recent, signals[0, query, :OWN_ITEMS])):
            for column in range(signals.shape[2]):
                signals[_N_ITEM_SIGNALS + offset, query, column] = value


def has_real_pauses(sessions: Sessions) -> bool:
    """False if over three in four pauses in these packed sessions are equal, as in an export that made its times up."""
    pauses = np.delete(np.diff(sessions.clicks["time"]), sessions.ends[:-1] - 1)
    return len(pauses) > 0 and bool(np.mean(pauses == np.median(pauses)) <= 0.75)


@hot_kernel
def describe_pauses(
    clicks: np.ndarray, starts: np.ndarray, ends: np.ndarray, own: np.ndarray, signals: np.ndarray
) -> None:
    """Writes into zeroed `signals[PAUSE_SIGNALS, query, candidate]`."""
    for query in range(len(starts)):
        recent = clicks[max(starts[query], ends[query] - RECENT_CLICKS) : ends[query]]
        pause = 0.0
        total = 0.0
        for at in range(len(recent) - 1):
            pause = min((recent[at + 1]["time"] - recent[at]["time"]) / 1000, _LONGEST_PAUSE)
            pause = _USUAL_PAUSE if recent[at]["seq"] == NO_SEQ else pause
            total += pause
            place = _place_of(recent[at]["item"], own[query])
            if place < own.shape[1]:
                signals[0, query, place] += pause
        for column in range(signals.shape[2]):
            signals[1, query, column] = pause
            signals[2, query, column] = total / max(1, len(recent) - 1)


@hot_kernel
def _place_of(item: int, own: np.ndarray) -> int:
    """The item's index in `own`. If it is not there, the first free index, or the length if none is free."""
    place = 0
    while place < len(own) and own[place] != item and own[place] != NO_ITEM:
        place += 1
    return place


@hot_kernel
def _item_at(recent: np.ndarray, at: int) -> int:
    return recent[at]["item"] if 0 <= at < len(recent) else NO_ITEM


@hot_kernel
def _describe_items(recent: np.ndarray, own: np.ndarray, signals: np.ndarray) -> None:
    """Writes `signals[signal, item]` for the session's own items, in the order of _ITEM_SIGNALS."""
    length = len(recent)
    last, second_last = _item_at(recent, length - 1), _item_at(recent, length - 2)
    for at in range(length):
        item = recent[at]["item"]
        before = _item_at(recent, at - 1)
        place = _place_of(item, own)
        if place == len(own):
            continue
        of_item = signals[:, place]
        of_item[0] += 1
        of_item[1] = _FRACTION_SCALE / (length - at)
        of_item[2] = place + 1
        of_item[3] = of_item[3] or at + 1
        of_item[4] = _TRUE * (item == last)
        of_item[5] = _TRUE * (item == second_last)
        of_item[6] = _TRUE * (item == recent[0]["item"])
        of_item[7] += _TRUE * (before == item)
        of_item[8] += _TRUE * (before == last)
        of_item[9] += _TRUE * (before == last and _item_at(recent, at - 2) == second_last)
        of_item[10] += _TRUE * (_item_at(recent, at + 1) == last)


@hot_kernel
def _session_signals(recent: np.ndarray, own_clicks: np.ndarray) -> tuple[float, ...]:
    """The values of _SESSION_SIGNALS, in that order. `own_clicks` has the clicks on each own item, newest first."""
    length = len(recent)
    last = recent[-1]["item"]
    repeats = 0.0
    immediate_repeats = 0
    last_item_recency = 0.0
    for count in own_clicks:
        repeats += max(0.0, count - 1.0)
    for at in range(length - 1):
        immediate_repeats += recent[at]["item"] == recent[at + 1]["item"]
        if recent[at]["item"] == last:
            last_item_recency = _FRACTION_SCALE / (length - 1 - at)
    return (
        float(length),
        repeats,
        _FRACTION_SCALE * immediate_repeats / length,
        _FRACTION_SCALE * max(0.0, repeats - immediate_repeats) / length,
        own_clicks[0] - 1.0,
        last_item_recency,
        float(_TRUE * (_item_at(recent, length - 2) == last)),
        float(_TRUE * (length > 2 and _item_at(recent, length - 3) == _item_at(recent, length - 2))),
    )
