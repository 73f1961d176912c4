"""How a log was read, and what was left out."""

import msgspec

from nextclick.simulator.logs.wording import counted, joined, listing, quoted


class Damage(msgspec.Struct, frozen=True):
    """Rows that were dropped for one reason."""

    reason: str
    rows: int
    first: str
    """Where the first of them is, such as `line 12`."""

    def __str__(self) -> str:
        return f"{counted(self.rows, 'row')} with {self.reason} (first at {self.first})"


class ReadReport(msgspec.Struct, frozen=True, kw_only=True):
    source: str
    files: int
    """Those with rows."""
    format: str
    layout: str | None
    """The public data set whose columns these are."""
    columns: dict[str, str]
    """The column used for each role."""
    time_format: str
    rows: int
    damaged: list[Damage]
    events: list[str]
    """The event types kept; empty if no choice was made."""
    other_events: dict[str, int]
    collapsed_repeats: int = 0
    remarks: list[str]

    def notes(self) -> list[str]:
        notes = [f"Dropped {damage}." for damage in self.damaged]
        if self.other_events:
            counts = [f"{count:,} {quoted(event)}" for event, count in self.other_events.items()]
            notes.append(f"Kept the {listing(self.events)} events, and left out {joined(counts, len(counts))}.")
        if self.collapsed_repeats:
            notes.append(f"Collapsed {counted(self.collapsed_repeats, 'repeat')} of the previous click.")
        return notes + self.remarks
