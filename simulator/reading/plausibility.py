"""One look at a log that has been read, for what no real log does."""

import numpy as np

from nextclick.errors import InputError
from nextclick.simulator.events.log import Log
from nextclick.simulator.events.numbering import stable_order
from nextclick.simulator.events.times import DAY, HOUR, MINUTE, format_duration
from nextclick.simulator.reading.labels import PLACEHOLDERS
from nextclick.simulator.wording import quoted

MIN_IDS = 10
"""A log with fewer session ids says too little about what is usual."""

LARGE_SHARE = 0.2
PLACEHOLDER_SHARE = 0.01
NEARLY_ALL = 0.8
SAMPLED_CLICKS = 20_000


def check_sessions(log: Log, gap: int | None, column: str, is_named: bool) -> list[str]:
    """Notes on the session column, or a refusal. `is_named` says that the user chose the column."""
    notes = _check_largest_id(log, column, is_named)
    return notes if len(log.session_ids) < MIN_IDS else notes + _check_single_clicks(log, gap, column)


def _check_largest_id(log: Log, column: str, is_named: bool) -> list[str]:
    """A crawler may have many clicks too, but an id that stands for many visitors keeps pace with all the others."""
    sampled, counts = np.unique(log.sessions[:: len(log) // SAMPLED_CLICKS + 1], return_counts=True)
    largest = int(sampled[counts.argmax()])
    name = log.session_ids[largest]
    if len(counts) < MIN_IDS:
        stands_out = name in PLACEHOLDERS and counts.max() >= max(100, counts.sum() / 2)
    else:
        median, long = np.quantile(counts, [0.5, 0.9], method="lower")
        stands_out = counts.max() >= max(5 * median, 3 * long, PLACEHOLDER_SHARE * counts.sum(), 10)
    if not stands_out:
        return []

    is_its = log.sessions == largest
    share = is_its.mean()
    finding = f"{quoted(name)} in {quoted(column)} has {share:.0%} of all clicks"
    cure = "remove its rows, or name a column that tells visitors apart with --session-col"
    if name in PLACEHOLDERS and (name != "0" or _keeps_pace(is_its)):  # many logs number their sessions from 0
        raise InputError(f"{finding}, and looks like a placeholder for many visitors: {cure}")
    if share < LARGE_SHARE:
        return []
    if not is_named and _keeps_pace(is_its):
        raise InputError(
            f"{finding}, from start to end, so it seems to stand for many visitors: {cure}. "
            f"If it is one visitor, pass --session-col {column!r}"
        )
    return [f"The id {finding}. If it is a crawler or stands for many visitors, remove its rows."]


def _keeps_pace(is_its: np.ndarray) -> bool:
    """Whether a tenth or more of an id's clicks lie in each quarter of the other ids' clicks."""
    others_before = np.cumsum(~is_its)
    by_quarter = np.bincount(others_before[is_its] * 4 // (others_before[-1] + 1), minlength=4)
    return bool(is_its.all() or by_quarter.min() >= by_quarter.sum() / 10)


def _check_single_clicks(log: Log, gap: int | None, column: str) -> list[str]:
    if len(log.session_ids) > 0.95 * len(log):
        return [
            f"Nearly every id in {quoted(column)} has one click, which leaves little to predict: check --session-col."
        ]
    if gap is None:
        return []
    pauses = _sample_pauses(log)
    if len(pauses) < MIN_IDS or (share := np.mean(pauses > gap)) < NEARLY_ALL:
        return []
    longest_usual = int(np.quantile(pauses, 0.95))
    unit = next((unit for unit in (DAY, HOUR) if longest_usual >= unit), MINUTE)
    return [
        f"Nearly every session falls into single clicks: {share:.0%} of the pauses between an id's clicks are longer "
        f"than --gap ({format_duration(gap)}). If the times are right, --gap "
        f"{format_duration((longest_usual // unit + 1) * unit)} keeps most sessions whole."
    ]


def _sample_pauses(log: Log) -> np.ndarray:
    """The pauses between the clicks of each id, or of an even share of the ids in a large log."""
    low_bits = (1 << (len(log) // SAMPLED_CLICKS).bit_length()) - 1
    rows = np.flatnonzero(log.sessions & low_bits == 0)
    rows = rows[stable_order(log.sessions[rows])]
    return np.diff(log.times[rows])[np.diff(log.sessions[rows]) == 0]
