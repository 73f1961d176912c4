"""Times for a log that has a date or a start for each session, and each click's offset from it, as Diginetica has."""

import zlib

import numpy as np
import polars as pl

from nextclick.simulator.events.times import DAY, HOUR
from nextclick.simulator.reading.labels import Labels

IMPUTED = "The log has dates but no time of day, so each session starts at a time within its date drawn from its id."
ADDED = "Each session has one time, so its clicks are placed by their offsets from it, in milliseconds."


def read_offsets(column: pl.Series) -> pl.Series:
    """Int64, and null where there is no number."""
    return column.cast(pl.String).str.strip_chars().cast(pl.Float64, strict=False).cast(pl.Int64, strict=False)


def apply_offsets(times: np.ndarray, offsets: np.ndarray, sessions: Labels) -> tuple[np.ndarray, str] | None:
    """The clicks' own times and a note, or None if `times` has them already. A time that is missing is 0."""
    if _are_dates(times):
        return impute_times(times, offsets, sessions), IMPUTED
    starts = np.zeros(len(sessions.texts), np.int64)
    starts[sessions.numbers] = times
    followers = len(times) - len(starts)
    if 10 * np.count_nonzero(starts[sessions.numbers] != times) < followers:
        return times + offsets.clip(0, DAY), ADDED
    return None


def _are_dates(times: np.ndarray) -> bool:
    """Whether all are midnight in one zone, which has two offsets if it has summer time."""
    clocks = times[times > 0] % DAY
    if not clocks.any():
        return True
    return not (clocks % (HOUR // 4)).any() and len(np.unique(clocks)) <= 2


def impute_times(dates: np.ndarray, offsets: np.ndarray, sessions: Labels) -> np.ndarray:
    """Makes up a time of day for each session's start, from its id.

    Every click stays on its own date, and a session's start does not depend on other sessions.
    """
    offsets = offsets.clip(0, DAY - 1)
    durations = np.zeros(len(sessions.texts), np.int64)
    np.maximum.at(durations, sessions.numbers, offsets)
    # Polars' hashes change between versions. The multiplication scatters the checksums of similar ids.
    checksums = np.array([zlib.crc32(id.encode()) for id in sessions.texts.to_list()], np.uint32)
    shares = checksums * np.uint32(0x9E3779B1) / 2**32
    starts = (shares * (DAY - durations)).astype(np.int64)
    return dates + starts[sessions.numbers] + offsets
