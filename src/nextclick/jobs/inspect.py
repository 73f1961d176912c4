"""What a log holds, for a look before replaying it."""

import msgspec
import numpy as np

from nextclick.options.declaration import only, with_defaults
from nextclick.options.log import Options
from nextclick.options.replays import InspectOptions
from nextclick.recommenders.interface import Sessions
from nextclick.simulator.events.batch import CART, PURCHASE
from nextclick.simulator.events.log import Log
from nextclick.simulator.events.times import DAY, MINUTE, SECOND, format_duration, format_time
from nextclick.simulator.protocol.cut import default_cut
from nextclick.simulator.protocol.sessions import group_sessions
from nextclick.simulator.reading.reader import Source, read_with_report
from nextclick.simulator.reading.report import ReadReport
from nextclick.simulator.replaying.options import period_of, read_options_of, rules_of


class SessionLengths(msgspec.Struct, frozen=True):
    mean: float
    median: int
    p99: int
    longest: int
    one_click_share: float


class Inspection(msgspec.Struct, frozen=True, kw_only=True):
    """Times are ISO 8601 and days are dates, both in UTC."""

    format_version: int = 1
    clicks: int
    sessions: int
    visitors: int
    """Values of the session column. A pause longer than `gap` cuts one into several sessions."""
    known_visitors: int | None
    """Values of the visitor column, if the log has one beside its session column."""
    items: int
    carts: int
    purchases: int
    start: str
    end: str
    gap: str | None
    session_lengths: SessionLengths
    repeat_share: float
    """Of the clicks that follow another in their session, those on the same item."""
    tied_time_share: float
    """Of the clicks that follow another in their session, those with the same time."""
    peak_clicks_per_second: int
    peak_clicks_per_minute: int
    clicks_per_day: dict[str, int]
    cut: str
    cut_reason: str
    history_clicks: int
    replayed_clicks: int
    new_item_share: float
    """Of the replayed clicks, those on an item that the history does not have."""
    reading: ReadReport | None
    notes: tuple[str, ...]


def inspect_log(source: Source, options: InspectOptions) -> Inspection:
    log_options = only(Options, with_defaults(InspectOptions, options))
    gap = rules_of(log_options).gap
    test_days = period_of(log_options).test_days
    log, report = read_with_report(source, read_options_of(log_options), gap=gap)
    sessions = group_sessions(log, gap)
    cut, cut_reason = default_cut(log, 1 if test_days is None else test_days)
    history = log.index_at(cut)
    return Inspection(
        clicks=len(log),
        sessions=sessions.size,
        visitors=len(log.session_ids),
        known_visitors=None if log.visitors is None else log.visitors.drop_nulls().n_unique(),
        items=len(log.item_ids),
        carts=_count_outcomes(log, CART),
        purchases=_count_outcomes(log, PURCHASE),
        start=format_time(log.times[0]),
        end=format_time(log.times[-1]),
        gap=None if gap is None else format_duration(gap),
        session_lengths=_describe_lengths(sessions.lengths),
        repeat_share=_share_like_previous(sessions, "item"),
        tied_time_share=_share_like_previous(sessions, "time"),
        peak_clicks_per_second=_peak(log.times, SECOND),
        peak_clicks_per_minute=_peak(log.times, MINUTE),
        clicks_per_day=_clicks_per_day(log.times),
        cut=format_time(cut),
        cut_reason=cut_reason,
        history_clicks=history,
        replayed_clicks=len(log) - history,
        new_item_share=float(np.mean(log.items[history:] > log.items[:history].max(initial=-1))),
        reading=report,
        notes=log.notes,
    )


def _count_outcomes(log: Log, kind: int) -> int:
    return 0 if log.outcomes is None else int((log.outcomes["kind"] == kind).sum())


def _describe_lengths(lengths: np.ndarray) -> SessionLengths:
    median, p99, longest = np.quantile(lengths, [0.5, 0.99, 1], method="inverted_cdf").tolist()
    return SessionLengths(float(lengths.mean()), median, p99, longest, float(np.mean(lengths == 1)))


def _share_like_previous(sessions: Sessions, field: str) -> float:
    values = sessions.clicks[field]
    alike = values[1:] == values[:-1]
    alike[sessions.starts[1:] - 1] = False
    return int(alike.sum()) / max(len(values) - sessions.size, 1)


def _peak(times: np.ndarray, period: int) -> int:
    """The most clicks in one second or minute of the clock."""
    changes = np.flatnonzero(np.diff(times // period))
    return int(np.diff(changes, prepend=-1, append=len(times) - 1).max())


def _clicks_per_day(times: np.ndarray) -> dict[str, int]:
    days = np.arange(times[0] // DAY, times[-1] // DAY + 1)
    counts = np.diff(np.searchsorted(times, days * DAY), append=len(times))
    return dict(zip(days.astype("datetime64[D]").astype(str).tolist(), counts.tolist(), strict=True))
