"""The JSON that goes over the wire. The docstrings and bounds here are also the OpenAPI description's."""

from datetime import datetime
from http import HTTPStatus
from typing import Annotated, Literal, cast, get_args

from msgspec import Meta, Struct

from nextclick.simulator.events.item_table import ItemTableCard
from nextclick.simulator.events.rows import EventRow, Id, Number
from nextclick.simulator.protocol.rules import MAX_K
from nextclick.streams.http.limits import MAX_PREFIX_LENGTH

ModelName = Annotated[str | None, Meta(description="Whose list to return: a name from /health, by default the first.")]
Length = Annotated[
    Annotated[int, Meta(ge=1, le=MAX_K)] | None, Meta(description="How many items to return; by default /health's k.")
]
Excluded = Annotated[
    tuple[Id, ...], Meta(max_length=MAX_PREFIX_LENGTH, description="Items to leave out, such as those in the cart.")
]
Time = Annotated[
    Number | datetime | None,
    Meta(description="Milliseconds since 1970, or RFC 3339. The event clock needs it; the wall clock ignores it."),
]


class Click(EventRow, forbid_unknown_fields=True):
    """A click on an item, or its cart or purchase."""

    time: Time = None  # type: ignore[assignment]  # a claim: the clock gives the event its time
    model: ModelName = None
    k: Length = None
    exclude: Excluded = ()

    @property
    def stamp(self) -> int:
        """Its time, once the intake has settled it."""
        return cast(int, self.time)


class Prefix(Struct, forbid_unknown_fields=True):
    """The clicks of a made-up session, oldest first."""

    items: Annotated[list[Id], Meta(min_length=1, max_length=MAX_PREFIX_LENGTH)]
    model: ModelName = None
    k: Length = None
    exclude: Excluded = ()


class ItemList(Struct, gc=False):
    """The items most likely to be clicked next, best first."""

    items: list[str]


class Health(Struct, omit_defaults=True):
    """What is being served."""

    models: list[str]
    k: int
    clock: str
    version: str
    item_table: ItemTableCard | None = None
    item_table_error: Annotated[str | None, Meta(description="Why the file's latest version was refused.")] = None


class Problem(Struct):
    """Why a request was refused. Nothing of it was recorded."""

    error: str


Reason = Literal[
    "malformed",
    "size",
    "foreign",
    "model",
    "time",
    "new_items",
    "sessions",
    "recent_clicks",
    "queue",
    "connections",
    "failure",
]
REFUSAL_REASONS = get_args(Reason)


class Refusal(Exception):
    """`reason` labels the metric of refusals."""

    def __init__(self, status: HTTPStatus, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason
