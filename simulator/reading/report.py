"""How a log was read, and what was left out."""

import msgspec

from nextclick.simulator.wording import counted, joined, listing, quoted


class DroppedRows(msgspec.Struct, frozen=True):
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
    """The tracker or public data set whose columns these are."""
    columns: dict[str, str]
    """The column used for each role."""
    time_format: str
    rows: int
    damaged: list[DroppedRows]
    incomplete: list[DroppedRows]
    """Rows with no session or no item, which is no damage."""
    events: list[str]
    """The event types kept; empty if no choice was made."""
    other_events: dict[str, int]
    duplicates: int = 0
    """Clicks that are copies of another."""
    duplicates_dropped: bool = True
    collapsed_repeats: int = 0
    remarks: list[str]

    def notes(self) -> list[str]:
        notes = [f"Dropped {dropped}." for dropped in self.damaged + self.incomplete]
        if self.other_events:
            counts = [f"{count:,} {quoted(event)}" for event, count in self.other_events.items()]
            notes.append(f"Kept the {listing(self.events)} events, and left out {joined(counts, len(counts))}.")
        if self.duplicates:
            duplicates = f"{counted(self.duplicates, 'duplicate row')} with the session, item and time of another"
            notes.append(
                f"Dropped {duplicates}." if self.duplicates_dropped else f"Kept {duplicates}, as published results do."
            )
        if self.collapsed_repeats:
            notes.append(f"Collapsed {counted(self.collapsed_repeats, 'repeat')} of the previous click.")
        return notes + self.remarks
