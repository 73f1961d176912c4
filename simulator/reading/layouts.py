"""What columns and events are usually called, and how trackers and public data sets name them.

Names are compared without case, punctuation or RecBole's `:type` suffix.
"""

from typing import NamedTuple


class Columns(NamedTuple):
    """The name of the column that plays each role."""

    session: str
    item: str
    time: str
    event: str | None = None
    visitor: str | None = None
    """Who clicked, where another column than `session` says so."""
    date: str | None = None
    """The day, where `time` may hold only the time of day."""
    offset: str | None = None
    """Milliseconds since the session began, where `time` may hold only the day or the session's start."""
    price: str | None = None
    """The item's. It is read for carts and purchases only."""
    basket: str | None = None
    """The items of an order, where its row lists them in another field than `item`."""
    basket_price: str | None = None

    def by_role(self) -> dict[str, str]:
        return {role: name for role, name in self._asdict().items() if name is not None}


class Layout(NamedTuple):
    """The columns of one tracker or data set. A role that it does not fill goes by the usual names."""

    name: str
    columns: dict[str, str]
    """For each role, the names that it may have, best first and with spaces between."""
    marks: str = ""
    """A table has this layout if it has all of these columns; by default, all of those above. `a|b` is either."""
    first_row: str = ""
    """For files without a header: a regular expression that tells them by their first row."""
    header: tuple[str, ...] = ()


_SNOWPLOW_PRODUCT = "contexts_com_snowplowanalytics_snowplow_ecommerce_product_1"
_SNOWPLOW_ACTION = "unstruct_event_com_snowplowanalytics_snowplow_ecommerce_snowplow_ecommerce_action_1"

LAYOUTS = (
    Layout(
        "RSC15",
        {"session": "rsc15_session", "item": "rsc15_item", "time": "rsc15_time"},
        first_row=r"\d+,\d{4}-\d\d-\d\dT[\d:.]+Z,\d+,\w*",
        header=("rsc15_session", "rsc15_time", "rsc15_item", "rsc15_category"),
    ),
    Layout("Diginetica", {"session": "session_id", "item": "item_id", "time": "eventdate", "offset": "timeframe"}),
    Layout("RetailRocket", {"session": "visitorid", "item": "itemid", "time": "timestamp", "event": "event"}),
    Layout("REES46", {"session": "user_session", "item": "product_id", "time": "event_time", "event": "event_type"}),
    Layout("OTTO", {"session": "session", "item": "events.aid", "time": "events.ts", "event": "events.type"}),
    Layout("Globo", {"session": "session_id", "item": "click_article_id", "time": "click_timestamp"}),
    Layout(
        "GA4",
        {"item": "item_id items.item_id", "time": "event_timestamp", "event": "event_name"},
        marks="user_pseudo_id event_timestamp event_name",
    ),
    Layout(
        "Snowplow",
        {
            "session": "domain_sessionid",
            "item": f"item_id product_id {_SNOWPLOW_PRODUCT}.id {_SNOWPLOW_PRODUCT}_0_0.id",
            "event": f"ecommerce_action_type {_SNOWPLOW_ACTION}.type {_SNOWPLOW_ACTION}_0_0.type event_name",
        },
        marks="domain_sessionid|derived_tstamp|collector_tstamp",
    ),
    Layout(
        "Segment",
        {"item": "item_id product_id sku properties.product_id properties.sku", "time": "timestamp", "event": "event"},
        marks="anonymous_id event|received_at|sent_at|original_timestamp",
    ),
)
"""session-rec and RecBole files need no entry: they use the usual names."""

# Each string is a group of equally likely names. The first group with a match decides; two matches are ambiguous.
SESSION_NAMES = (
    "sessionid session sessionkey sessionuuid sessionidhash usersession visitid sid",
    "gasessionid domainsessionid",
)
VISITOR_NAMES = (
    "visitorid visitor anonymousid clientid cookieid userpseudoid",
    "domainuserid fullvisitorid",
    "userid user customerid uid",
)
DATE_NAMES = ("date eventdate day", "dt ds")
USUAL_NAMES = {
    "session": (*SESSION_NAMES, *VISITOR_NAMES),
    "item": (
        "itemid item itemkey productid product sku skuid productsku productskuhash articleid aid iid",
        "contentid movieid trackid videoid newsid listingid asin",
        "itemids productids items itemsid productsid",
    ),
    "time": (
        "timestamp time ts datetime eventtime eventtimestamp eventts timestampms timems unixtime clicktime",
        "createdat occurredat clickedat viewedat",
        "derivedtstamp",
        "collectortstamp originaltimestamp timestamps times",
        "receivedat dvcecreatedtstamp",
        DATE_NAMES[0],
    ),
    "event": (
        "event eventtype eventname action actiontype behavior behaviortype interactiontype",
        "feedbacktype eventkind activitytype behaviour behaviourtype eventtypes",
        "type",
    ),
}
"""The roles that every log has, and the event type."""

EXTRA_NAMES = {"visitor": VISITOR_NAMES, "date": DATE_NAMES, "offset": ("timeframe timeoffset offsetms elapsedms",)}
"""The roles that only help to read the others. The first match is taken."""

VIEW_EVENTS = (
    "view views viewed viewitem itemview itemviewed viewproduct productview productviewed viewedproduct"
    " detail productdetail",
    "pageview pv",
    "click clicks clicked itemclick productclick productclicked",
    "read",
)
"""The first group with a match is kept."""

PRICE_NAMES = ("price itemprice productprice unitprice",)

CART_EVENTS = (
    "cart carts addtocart addcart addedtocart cartadd basket addtobasket addtobag productadded productaddedtocart"
)
PURCHASE_EVENTS = (
    "purchase purchases purchased buy order orders transaction transactionitem ordercompleted completedorder"
    " ecommercepurchase productpurchased"
)

OTHER_EVENTS = (
    "cart carts addtocart addcart basket purchase buy order orders transaction checkout"
    " like star fav favorite favourite wishlist bookmark share rate comment impression",
)
"""A column of any name that holds one of these and a view is the event column."""
