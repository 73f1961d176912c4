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
    """The rows of each type that is no click."""
    outcome_events: dict[str, str] = {}
    """Those of them that are carts or purchases, and which."""
    duplicates: int = 0
    """Clicks that are copies of another."""
    duplicates_dropped: bool = True
    collapsed_repeats: int = 0
    remarks: list[str]

    def notes(self) -> list[str]:
        notes = [f"Dropped {dropped}." for dropped in self.damaged + self.incomplete]
        if self.other_events:
            notes.append(self._events_note())
        if self.duplicates:
            duplicates = f"{counted(self.duplicates, 'duplicate row')} with the session, item and time of another"
            notes.append(
                f"Dropped {duplicates}." if self.duplicates_dropped else f"Kept {duplicates}, as published results do."
            )
        if self.collapsed_repeats:
            notes.append(f"Collapsed {counted(self.collapsed_repeats, 'repeat')} of the previous click.")
        return notes + self.remarks

    def _events_note(self) -> str:
        counts = {event: f"{count:,} {quoted(event)}" for event, count in self.other_events.items()}
        outcomes = [counts.pop(event) for event in self.outcome_events]
        note = f"Kept the {listing(self.events)} events"
        if outcomes:
            note += f" as clicks, with {joined(outcomes, len(outcomes))} as outcomes"
        return f"{note}, and left out {joined(list(counts.values()), len(counts))}." if counts else f"{note}."
