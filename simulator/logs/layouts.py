"""What columns and events are usually called, and how the public data sets name them.

Names are compared without case, punctuation or RecBole's `:type` suffix.
"""

from typing import NamedTuple


class Columns(NamedTuple):
    """The name of the column that plays each role."""

    session: str
    item: str
    time: str
    event: str | None = None
    date: str | None = None
    """The day, where `time` may hold only the time of day."""
    offset: str | None = None
    """Milliseconds since the session began, where `time` holds only the day."""

    def by_role(self) -> dict[str, str]:
        return {role: name for role, name in self._asdict().items() if name is not None}


class Layout(NamedTuple):
    """A table has this layout if it has all of these columns."""

    name: str
    columns: Columns
    first_row: str = ""
    """For files without a header: a regular expression that tells them by their first row."""
    header: tuple[str, ...] = ()


LAYOUTS = (
    Layout(
        "RSC15",
        Columns("rsc15_session", "rsc15_item", "rsc15_time"),
        first_row=r"\d+,\d{4}-\d\d-\d\dT[\d:.]+Z,\d+,\w*",
        header=("rsc15_session", "rsc15_time", "rsc15_item", "rsc15_category"),
    ),
    Layout("Diginetica", Columns("session_id", "item_id", "eventdate", offset="timeframe")),
    Layout("RetailRocket", Columns("visitorid", "itemid", "timestamp", "event")),
    Layout("REES46", Columns("user_session", "product_id", "event_time", "event_type")),
    Layout("OTTO", Columns("session", "events.aid", "events.ts", "events.type")),
    Layout("Globo", Columns("session_id", "click_article_id", "click_timestamp")),
)
"""session-rec and RecBole files need no entry: they use the usual names."""

NESTED_CLICKS = "events"
"""The column in which a row may hold a whole session, as a list of objects."""

# Each string is a group of equally likely names. The first group with a match decides; two matches are ambiguous.
USUAL_NAMES = {
    "session": (
        "sessionid session sessionkey sessionuuid sessionidhash usersession visitid sid",
        "visitorid visitor anonymousid clientid cookieid userpseudoid",
        "userid user customerid uid",
    ),
    "item": (
        "itemid item itemkey productid product sku skuid productsku productskuhash articleid aid iid",
        "contentid movieid trackid videoid newsid listingid asin",
    ),
    "time": (
        "timestamp time ts datetime eventtime eventtimestamp eventts timestampms timems unixtime clicktime",
        "createdat occurredat clickedat viewedat",
        "date eventdate day",
    ),
    "event": ("event eventtype eventname action actiontype behavior behaviortype interactiontype", "type"),
}
DATE_NAMES = USUAL_NAMES["time"][-1]

VIEW_EVENTS = (
    "view views viewed viewitem itemview itemviewed viewproduct productview productviewed detail productdetail",
    "pageview pv",
    "click clicks clicked itemclick productclick productclicked",
)
"""The first group with a match is kept."""
