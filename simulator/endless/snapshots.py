"""Snapshots: all that a role needs to go on from one place in its journal."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from time import monotonic
from typing import Any

from nextclick.simulator.endless.files import read_state, write_state
from nextclick.simulator.events.times import HOUR
from nextclick.simulator.stored import State, remove_unfinished

SNAPSHOT_FILE = "snapshot.npz"

_LEAST_BUSY_SECONDS = 5.0
_WORK_PER_WRITE = 50  # so writing takes at most a fiftieth of the time that the role works
_LONGEST_INTERVAL = 6 * HOUR  # of event time, so that a quiet run's journal can be trimmed too


class Snapshots:
    """Keeps the latest snapshot in a folder that no other process writes to."""

    def __init__(self, folder: Path) -> None:
        self.saved_mark: Any = None
        """The entry `mark` of the latest snapshot that is safely on disk. What came before it may be deleted."""
        self._path = folder / SNAPSHOT_FILE
        self._thread = ThreadPoolExecutor(1, "nextclick-snapshot")
        self._writing: Future[None] | None = None
        self._write_seconds = 0.0
        self._busy_before = 0.0
        self._time_before: int | None = None
        remove_unfinished(folder)

    def load(self) -> State | None:
        if not self._path.exists():
            return None
        snapshot: State = read_state(self._path)
        self.saved_mark = snapshot.get("mark")
        return snapshot

    def is_due(self, busy_seconds: float, time: int) -> bool:
        """Whether to `save` now, given how long this process has worked on events, and the event time.

        A restart does again the work since the last snapshot, so this is what bounds it. It raises the error of a
        write that failed.
        """
        if self._writing and not self._writing.done():
            return False
        self.wait()
        if self._time_before is None:
            self._time_before = time
        allowed_seconds = max(_LEAST_BUSY_SECONDS, _WORK_PER_WRITE * self._write_seconds)
        is_due = busy_seconds - self._busy_before >= allowed_seconds or time - self._time_before >= _LONGEST_INTERVAL
        if is_due:
            self._busy_before = busy_seconds
            self._time_before = time
        return is_due

    def save(self, snapshot: State) -> None:
        """Returns at once, and writes on another thread. Nothing may change the snapshot's arrays afterwards."""
        self.wait()
        self._writing = self._thread.submit(self._write, snapshot)

    def wait(self) -> None:
        """Until the last snapshot is written. Raises `WriteError` if it could not be; the one before is then kept."""
        writing = self._writing
        self._writing = None
        if writing:
            writing.result()

    def close(self) -> None:
        self._thread.shutdown()
        self.wait()

    def _write(self, snapshot: State) -> None:
        started = monotonic()
        write_state(self._path, snapshot)
        self._write_seconds = monotonic() - started
        self.saved_mark = snapshot.get("mark")
