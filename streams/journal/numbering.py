"""Feeds of a journal whose items have ids and no numbers, so that its writer need remember none."""

from collections.abc import Iterable

from nextclick.errors import InputError
from nextclick.recommenders.interface import MAX_ITEMS
from nextclick.simulator.events.batch import Events
from nextclick.simulator.events.rows import BatchBuilder, rows_of
from nextclick.streams.journal.batch import JournalBatch
from nextclick.streams.journal.envelope import Decoder
from nextclick.streams.journal.feed import Bookmark, EventFeed, Journal
from nextclick.streams.journal.records import Position


class UnnumberedFeed(EventFeed):
    """Gives the events as they were written, which is not for an engine."""

    def _has_every_id(self, events: Events) -> bool:
        return events.item_ids is not None and all(events.item_ids)


class NumberingFeed(UnnumberedFeed):
    """Numbers follow from the order of the clicks, so all readers agree on them.

    A cart or purchase of an item that nobody has clicked is left out of its batch, though the bookmark counts it.
    """

    def __init__(self, journal: Journal, decode: Decoder, start: Bookmark, item_ids: Iterable[str]) -> None:
        """`item_ids` are those of the clicks before `start`, by number."""
        super().__init__(journal, decode, start)
        self._builder = BatchBuilder(item_ids, start.position.seq)

    def take(self, most: int, seconds: float, until: Position | None = None) -> JournalBatch | None:
        batch = super().take(most, seconds, until)
        if batch is None:
            return None
        for row in rows_of(batch.events):
            self._builder.add(row, row.time)
        if len(self._builder.item_numbers) > MAX_ITEMS:
            raise InputError(f"the run has passed the limit of {MAX_ITEMS:,} items: check --item-col")
        return batch._replace(events=self._builder.build())
