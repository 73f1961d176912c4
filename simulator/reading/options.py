"""What a user can say about how to read a log."""

import msgspec

ALL_EVENTS = "all"


class ReadOptions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Whatever is left out is recognised from the log itself."""

    session_col: str | None = None
    item_col: str | None = None
    time_col: str | None = None
    time_format: str | None = None
    """A strftime pattern, or the unit of a number: s, ms, us or ns."""
    event_col: str | None = None
    events: tuple[str, ...] = ()
    """The event types to keep, or `all`. By default, views only where there is an event column."""
    cart_events: tuple[str, ...] = ()
    """The event types that put an item in the cart. By default, the usual names."""
    purchase_events: tuple[str, ...] = ()
    visitor_col: str | None = None
    price_col: str | None = None
    by: tuple[str, ...] = ()
    """Further columns to keep with each click, for breakdowns."""
    collapse_repeats: bool = False
    """Drop a click on the item that its session has just clicked."""

    @property
    def keeps_all_events(self) -> bool:
        return ALL_EVENTS in self.events
