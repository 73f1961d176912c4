"""The records that every journal has. A `memoryview` field is a little-endian array, of the type beside it."""

from typing import Any, NamedTuple

import msgspec
import numpy as np

from nextclick.simulator.events.batch import COLUMNS, VIEW, Events


class Position(NamedTuple):
    """A place between two events. Positions compare in the journal's order."""

    seq: int  # of the next click
    outcomes: int = 0  # the carts and purchases since the last click

    def after(self, events: Events) -> "Position":
        """The end of events that start here."""
        if events.kinds is None:
            return Position(self.seq + events.size) if events.size else self
        click_rows = np.flatnonzero(events.kinds == VIEW)
        if not len(click_rows):
            return Position(self.seq, self.outcomes + events.size)
        return Position(self.seq + len(click_rows), events.size - 1 - int(click_rows[-1]))

    def rows_until(self, later: "Position", events: Events) -> int:
        """How many of the events that start here lie before `later`."""
        if later >= self.after(events):
            return events.size
        if later.seq == self.seq:
            return later.outcomes - self.outcomes
        n_clicks = later.seq - self.seq
        last_click_row = n_clicks - 1 if events.kinds is None else np.flatnonzero(events.kinds == VIEW)[n_clicks - 1]
        return int(last_click_row) + 1 + later.outcomes


class Record(msgspec.Struct, frozen=True, kw_only=True, tag=str.lower):
    pass


_EventColumns: Any = msgspec.defstruct(
    "_EventColumns",
    [(name, (list[str] if column.dtype is None else memoryview) | None, None) for name, column in COLUMNS.items()],
    bases=(Record,),
    frozen=True,
    kw_only=True,
    omit_defaults=True,
)


class Frame(_EventColumns, frozen=True, kw_only=True):  # type: ignore[call-arg]
    """Consecutive events, as `Events.encoded` gives them."""

    first_seq: int
    new_item_ids: list[str]
    due: memoryview  # float64[clicks]: when each was to be answered, in seconds since 1970
    outcomes_before: int = 0
    """The carts and purchases between the last click and this frame."""
    writer: int = 0
    """The offset of its writer's `Takeover`, in a journal that has any."""
    note: bytes = b""
    """What the writer must store together with these events, such as where they came from."""

    @property
    def start(self) -> Position:
        return Position(self.first_seq, self.outcomes_before)


class Takeover(Record, frozen=True, kw_only=True):
    """From a new writer. Readers ignore whatever frames an earlier writer adds after this."""


class End(Record, frozen=True, kw_only=True):
    next_seq: int


JournalRecord = Frame | Takeover | End
