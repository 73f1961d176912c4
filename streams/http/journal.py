"""The server's journal: an entry for each step, written before the step's requests are answered."""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from time import monotonic

import msgspec

from nextclick.simulator.reading.state_folder import JournalEntry, journal_of
from nextclick.simulator.stored import writing
from nextclick.streams.http.clocks import Trust
from nextclick.streams.http.messages import Click
from nextclick.streams.journal.folder import FolderWriter

_SYNC_SECONDS = 1.0
_PARTS = 16  # the journal is trimmed in so many parts of the time for which it is kept


class ServerEntry(JournalEntry[Click], kw_only=True, omit_defaults=True):
    """With all else that it takes to do the step again."""

    trust: Trust | None = None
    latencies: bytes = b""  # float64, little-endian


class ServerJournal:
    """An entry outlasts the process as soon as it is written, and a power cut about a second later."""

    def __init__(self, state_folder: Path, kept_for: int) -> None:
        self.part_ends: list[tuple[int, int]] = []
        """Real times, each with the offset at which a segment was started then. They go into the snapshot."""
        self._folder = journal_of(state_folder)
        self._kept_for = kept_for
        self._writer = FolderWriter(self._folder)
        self._encode = msgspec.msgpack.Encoder().encode
        self._thread = ThreadPoolExecutor(1, "nextclick-journal")
        self._syncing: Future[None] | None = None
        self._synced_at = monotonic()
        self._synced_end = self.end

    @property
    def end(self) -> int:
        """The offset of the next entry."""
        return self._writer.end

    def write(self, entry: ServerEntry) -> None:
        self._writer.write(self._encode(entry))

    def sync_in_background(self) -> None:
        """Call it often. It raises the error of an earlier attempt that failed."""
        if self._syncing:
            if not self._syncing.done():
                return
            self._syncing.result()
        if self.end > self._synced_end and monotonic() - self._synced_at >= _SYNC_SECONDS:
            self._synced_at = monotonic()
            self._synced_end = self.end
            self._syncing = self._thread.submit(self._sync_last_segment)

    def end_part(self, now: int) -> None:
        """Starts a new segment, if the last one that it started is old enough."""
        if not self.part_ends or now - self.part_ends[-1][0] >= self._kept_for // _PARTS:
            self._writer.start_segment()
            self.part_ends.append((now, self.end))

    def trim(self, now: int, snapshot_offset: int) -> None:
        """Deletes the parts that are too old to keep, and that a restart does not need."""
        while (
            self.part_ends and self.part_ends[0][0] < now - self._kept_for and self.part_ends[0][1] <= snapshot_offset
        ):
            _, offset = self.part_ends.pop(0)
            self._writer.delete_before(offset)

    def close(self) -> None:
        self._thread.shutdown()
        try:
            self._writer.sync()
        finally:
            self._writer.close()

    def _sync_last_segment(self) -> None:
        """Through a descriptor of its own, as the writer may move on meanwhile. It syncs each segment that it ends."""
        path = self._folder.segment_path(self._folder.segments()[-1])
        with writing(path), suppress(FileNotFoundError), path.open("rb") as segment:
            os.fsync(segment.fileno())
