"""What a role of a run with no end keeps on disk, so that retention may delete the start of the run's topics."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread
from time import monotonic, process_time
from typing import Self

import msgspec

from nextclick.errors import EXIT_INTERRUPTED, InputError, closing_on_failure
from nextclick.simulator.endless.folder import StateFolder, StateTakenError, claim_default_folder
from nextclick.simulator.endless.snapshots import Snapshots
from nextclick.simulator.interrupts import stop_requests
from nextclick.simulator.stored import State, read_versioned, write_json
from nextclick.streams.kafka.client.connection import ENDLESS_OUTAGE_SECONDS
from nextclick.streams.kafka.protocol.records import RunHeader
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from nextclick.streams.kafka.protocol.shards import Shard

FORMAT_VERSION = 1
STOP_SECONDS = 20
"""How long a role that is asked to stop has for its last snapshot."""

_RUN_FILE = "run.json"
_IDLE_WEIGHT = 0.2  # idle time brings the next snapshot nearer too, since retention goes by the wall clock


class RunStart(msgspec.Struct, frozen=True, kw_only=True):
    """What the first record of a run's clicks topic says."""

    format_version: int = FORMAT_VERSION
    name: str
    header: RunHeader


def shard_folder(shard: Shard) -> str:
    return f"worker-{shard.index}-of-{shard.count}"


def stored_start(folder: Path) -> RunStart | None:
    path = folder / _RUN_FILE
    return read_versioned(path, RunStart, FORMAT_VERSION, "state folder") if path.is_file() else None


class RunState:
    """Holds a role's state folder until it is closed."""

    def __init__(self, folder: StateFolder, topics: RunTopics, header: RunHeader) -> None:
        self.folder = folder
        self.header = header
        self._snapshots = Snapshots(folder.path)
        self._saved_offset = 0
        self._opened_at = monotonic()
        write_json(folder.path / _RUN_FILE, RunStart(name=topics.name, header=header))
        topics.connection.outage_seconds = ENDLESS_OUTAGE_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self.folder:
            self._snapshots.close()

    def load(self) -> State | None:
        snapshot = self._snapshots.load()
        self._saved_offset = self._snapshots.saved_mark or 0
        return snapshot

    def is_due(self, offset: int, time: int) -> bool:
        """Whether to `save`, given the next offset that the role needs of its topic, and the event time."""
        seconds = process_time() + _IDLE_WEIGHT * (monotonic() - self._opened_at)
        return offset > self._saved_offset and self._snapshots.is_due(seconds, time)

    def save(self, offset: int, snapshot: State) -> None:
        """Once it is on disk, the role needs no record before this offset."""
        self._saved_offset = offset
        self._snapshots.save({"mark": offset, **snapshot})


def claim_folder(topics: RunTopics, command: str, history_digest: str, path: Path) -> StateFolder:
    """Refuses a folder that is in use, or belongs to another log or another run."""
    if str(path) == "none":  # which `serve` takes, and nobody means as a folder
        raise InputError(f"{command} cannot go without state: give --state a folder, or leave it out")
    folder = StateFolder(path, command, history_digest)
    with closing_on_failure(folder):
        start = stored_start(path)
        if start and not _is_in(topics, start):
            raise StateTakenError(
                f"the state folder {path} belongs to another run, {start.name}, or its topics have been deleted: "
                "give --state another"
            )
    return folder


def claim_role_folder(
    topics: RunTopics, command: str, role: str, path: Path | str | None, history_digest: str | None
) -> StateFolder:
    """That of `--state`, or else the default one. With no digest, the folder is for whatever history the run has."""

    def claim(candidate: Path) -> StateFolder:
        return claim_folder(topics, command, history_digest or header_of(topics, candidate).history_digest, candidate)

    return claim(Path(path)) if path else claim_default_folder(f"{topics.name}-{role}", claim)


def header_of(topics: RunTopics, folder: Path) -> RunHeader:
    """The topic's, or else the state folder's once retention has deleted that."""
    start = stored_start(folder)
    return start.header if start and topics.clicks.start() else topics.header()


def join_run(
    topics: RunTopics, command: str, role: str, path: Path | str | None, announce: Callable[[str], None]
) -> RunState | None:
    """Waits until the run has begun, and gives the role's state if the run has no end."""
    if not topics.clicks.start() and topics.header(announce).source_topic is None:
        return None
    folder = claim_role_folder(topics, command, role, path, None)
    announce(f"The state is in {folder.path}.")
    return RunState(folder, topics, header_of(topics, folder.path))


@contextmanager
def stop_requests_with_deadline() -> Iterator[Event]:
    """A role may be waiting days for a broker. It can go on after a kill, so it is then ended with no snapshot."""

    has_ended = Event()

    def end_soon_after(stop: Event) -> None:
        stop.wait()
        if not has_ended.wait(STOP_SECONDS):
            os._exit(EXIT_INTERRUPTED)

    with stop_requests() as stop:
        Thread(target=end_soon_after, args=[stop], name="nextclick-deadline", daemon=True).start()
        try:
            yield stop
        finally:
            has_ended.set()
            stop.set()


def _is_in(topics: RunTopics, start: RunStart) -> bool:
    if start.name != topics.name or not topics.clicks.end():
        return False
    return topics.clicks.start() > 0 or topics.header() == start.header
