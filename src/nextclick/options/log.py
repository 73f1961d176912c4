"""How a log is read, cut and replayed. An option that some command takes without its neighbours has its own group."""

from collections.abc import Sequence
from datetime import date, timedelta
from functools import partial
from typing import Annotated, Any, Literal, TypedDict

from nextclick.options.declaration import Option

Protocol = Literal["live", "published"]
Fill = Literal["popular", "none"]
Exclude = Literal["none", "last", "seen"]
Score = Literal["all", "last"]
Duration = str | timedelta | None

_reading = partial(Option, panel="Reading the log")
_period = partial(Option, panel="History and test period")
_learning = partial(Option, panel="What models know")
_lists = partial(Option, panel="Lists")


class ColumnOptions(TypedDict, total=False):
    session_col: Annotated[str | None, _reading("The column of session or visitor ids.", "NAME")]
    item_col: Annotated[str | None, _reading("The column of item ids.", "NAME")]
    time_col: Annotated[str | None, _reading("The column of times.", "NAME")]
    time_format: Annotated[
        str | None,
        _reading("A pattern such as '%d/%m/%Y %H:%M', a number's unit (s, ms, us or ns), or spreadsheet.", "FORMAT"),
    ]
    event_col: Annotated[str | None, _reading("The column of event types.", "NAME")]
    events: Annotated[
        str | Sequence[str] | None,
        _reading("The event types that are clicks, with commas, or all; by default views.", "TYPES"),
    ]
    cart_events: Annotated[str | Sequence[str] | None, _reading("The event types that add to the cart.", "TYPES")]
    purchase_events: Annotated[str | Sequence[str] | None, _reading("The event types that are purchases.", "TYPES")]
    visitor_col: Annotated[str | None, _reading("The column of visitor ids, beside that of sessions.", "NAME")]
    price_col: Annotated[str | None, _reading("The column of prices, for purchases.", "NAME")]


class RepeatsOption(TypedDict, total=False):
    collapse_repeats: Annotated[bool | None, _reading("Drop a click on the item that its session has just clicked.")]


class ReadingOptions(ColumnOptions, RepeatsOption, total=False):
    pass


class TestFileOption(TypedDict, total=False):
    # In Python it is whatever a log can be, a data frame included.
    test: Annotated[str | Any, _period("Replay from this file's first click; it is merged with the log.", "FILE")]


class TestDaysOption(TypedDict, total=False):
    test_days: Annotated[float | None, _period("Replay the log's last days.", "DAYS", fallback=1)]


class GapOption(TypedDict, total=False):
    gap: Annotated[Duration, _period("A longer pause ends a session.", "DURATION", fallback="1h")]


class ItemSupportOption(TypedDict, total=False):
    min_item_support: Annotated[
        int | None, _period("Published protocol: drop items with fewer clicks.", "N", fallback=5)
    ]


class PeriodOptions(TestFileOption, TestDaysOption, GapOption, total=False):
    cut: Annotated[str | date | None, _period("Replay from this ISO 8601 time.", "TIME")]
    until: Annotated[str | date | None, _period("Leave out the clicks from this time on.", "TIME")]


class ProtocolOptions(ItemSupportOption, total=False):
    protocol: Annotated[Protocol | None, _period("As production meets the clicks, or as papers do.", fallback="live")]


class LiveLearningOptions(TypedDict, total=False):
    tick: Annotated[Duration, _learning("How often models learn, in the log's time.", "DURATION", fallback="60s")]
    keep: Annotated[Duration, _learning("Models forget sessions older than this, such as 30d.", "DURATION")]


class LearningOptions(LiveLearningOptions, total=False):
    frozen: Annotated[bool | None, _learning("Models learn nothing after the cut.")]


class ListOptions(TypedDict, total=False):
    k: Annotated[int | None, _lists("Items per list.", "N", fallback=20, flags=("-k",))]
    exclude: Annotated[
        Exclude | None,
        _lists("What lists leave out: nothing, the item just clicked (the default when live), or the session's items."),
    ]
    fill: Annotated[Fill | None, _lists("What tops up a short list; by default popular items when live.")]
    # In Python it may be a data frame.
    items: Annotated[
        str | Any,
        _lists("A table of the items' availability, category and price. Lists hold only available items.", "FILE"),
    ]


class ScoringOptions(TypedDict, total=False):
    score: Annotated[Score | None, _lists("Grade every click, or each session's last.", fallback="all")]
    max_session_clicks: Annotated[
        int | None, _lists("Leave longer sessions, such as crawlers, out of the test period.", "N")
    ]


class BreakdownOption(TypedDict, total=False):
    by: Annotated[
        Sequence[str],
        _lists("Also compare the models for each value of this column. Repeatable.", "COLUMN", default=()),
    ]


class TrainingOptions(ReadingOptions, PeriodOptions, ProtocolOptions, LearningOptions, ListOptions, total=False):
    """Those that shape a model and its lists."""


class Options(TrainingOptions, ScoringOptions, total=False):
    """Each is the command-line option of that name. None, like leaving one out, takes the default."""
