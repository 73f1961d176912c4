"""What a visitor column says about the session column beside it."""

import numpy as np
import polars as pl

from nextclick.simulator.events.numbering import blocks, count_each, encode, look_up
from nextclick.simulator.reading.labels import NULL_MARKERS, PLACEHOLDERS, Labels, read_labels
from nextclick.simulator.wording import counted, quoted


def knows_far_more(visitors: pl.Series, no_session: np.ndarray) -> bool:
    """Whether the visitor column has an id in over twice as many rows as the session column."""
    with_session = len(no_session) - np.count_nonzero(no_session)
    if 2 * with_session >= len(visitors):
        return False
    return bool(np.count_nonzero(_is_known(read_visitors(visitors))) > 2 * with_session)


def split_shared_sessions(sessions: Labels, visitors: pl.Series, kept: np.ndarray) -> tuple[Labels, list[str]]:
    """Gives each visitor a session of their own, `visitor/session`, where several have one session id; and a note.

    A row without a visitor is nobody else's, so a session in which somebody logs in stays whole.
    """
    rows = _suspects(sessions, visitors, kept)
    if not len(rows):
        return sessions, []
    who = read_visitors(visitors.gather(rows))
    known = _is_known(who)
    rows = rows[known]
    visitor_numbers = who.numbers[known]
    shared = _in_mixed_session(sessions.numbers[rows], visitor_numbers)
    if not shared.any():
        return sessions, []

    rows = rows[shared]
    old_ids = sessions.texts.gather(sessions.numbers[rows])
    new_ids = who.texts.gather(visitor_numbers[shared]) + "/" + old_ids
    codes, texts = encode(pl.concat([sessions.texts, new_ids]))
    numbers = codes[sessions.numbers]
    numbers[rows] = codes[len(sessions.texts) :]
    note = (
        f"Split {counted(old_ids.n_unique(), 'session id')} that several visitors share, such as {quoted(old_ids[0])}, "
        f"into {new_ids.n_unique():,}: one for each visitor."
    )
    return Labels(numbers, texts), [note]


def follow_split_sessions(session_ids: pl.Series, visitors: pl.Series, all_ids: pl.Series) -> pl.Series:
    """The session ids of some rows that are no clicks, once the clicks' ids have been split into `all_ids`."""
    who = read_visitors(visitors)
    split_ids = who.texts.gather(who.numbers) + "/" + session_ids
    return split_ids.zip_with(split_ids.is_in(all_ids.implode()), session_ids)


def tidy_visitors(visitors: pl.Series) -> pl.Series:
    """Null where the visitor is unknown. Whole numbers stay numbers."""
    if visitors.dtype.is_float() and (visitors.fill_nan(None) % 1 == 0).all():  # as pandas holds numbers with gaps
        visitors = visitors.cast(pl.Int64, strict=False)
    if visitors.dtype.is_integer() and (visitors > 0).all():
        return visitors
    if visitors.dtype == pl.String and not visitors.is_in(NULL_MARKERS + PLACEHOLDERS).any():
        return visitors
    who = read_visitors(visitors)
    tidy = visitors if visitors.dtype.is_integer() else who.texts.gather(who.numbers)
    return tidy.set(pl.Series(~_is_known(who)), None)


def _suspects(sessions: Labels, visitors: pl.Series, kept: np.ndarray) -> np.ndarray:
    """The rows of sessions with several values for the visitor. Comparing hashes spares most logs a numbering."""
    one_hash = np.zeros(len(sessions.texts), np.uint64)  # 0 until the session has a visitor
    is_mixed = np.zeros(len(sessions.texts), np.bool_)
    is_compared = kept & visitors.is_not_null().to_numpy() if visitors.has_nulls() else kept
    for rows in blocks(len(kept)):
        numbers = sessions.numbers[rows].astype(np.intp)
        hashes = visitors[rows].hash().to_numpy() | 1
        if visitors.has_nulls():
            numbers = numbers[is_compared[rows]]
            hashes = hashes[is_compared[rows]]
        earlier = one_hash.take(numbers)
        one_hash[numbers] = hashes
        differs = (one_hash.take(numbers) != hashes) | ((earlier != hashes) & (earlier != 0))
        is_mixed[numbers[differs]] = True
    if not is_mixed.any():
        return np.zeros(0, np.intp)
    return np.flatnonzero(look_up(is_mixed, sessions.numbers) & is_compared)


def read_visitors(visitors: pl.Series) -> Labels:
    """Rounded visitor ids merely tell fewer visitors apart, which is no reason to refuse a log."""
    return read_labels(visitors.cast(pl.String) if visitors.dtype.is_float() else visitors)


def _is_known(visitors: Labels) -> np.ndarray:
    """`0` may be a visitor like any other, but with far more rows than most it stands for the unknown ones."""
    counts = count_each(visitors.numbers, len(visitors.texts))
    is_common = counts > 3 * np.median(counts)
    texts = visitors.texts
    unknown = texts.is_in(NULL_MARKERS + PLACEHOLDERS).to_numpy() & ((texts != "0").to_numpy() | is_common)
    return look_up(~unknown, visitors.numbers)


def _in_mixed_session(sessions: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A mask of the rows whose session has more than one of these values."""
    one_value = np.empty(int(sessions.max(initial=-1)) + 1, values.dtype)
    one_value.put(sessions, values)
    differs = one_value.take(sessions) != values
    if not differs.any():
        return differs
    is_mixed = np.zeros(len(one_value), bool)
    is_mixed[sessions[differs]] = True
    return is_mixed[sessions]
