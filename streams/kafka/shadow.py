"""`shadow`: every role of a run with no end, from one command. This process is the monitor."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from threading import Event

from nextclick.errors import InputError
from nextclick.simulator.events.times import SECOND, format_time
from nextclick.streams.children import scratch_folder
from nextclick.streams.kafka.monitor.endless import EndlessMonitor
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from nextclick.streams.kafka.protocol.shards import Shard
from nextclick.streams.kafka.run_state import STOP_SECONDS, RunState, shard_folder
from nextclick.streams.kafka.supervisor import Role, Supervisor, worker_role


def require_shards_can_start(topics: RunTopics, state: RunState, shards: list[Shard]) -> None:
    """A snapshot holds only its own shard's waiting lists, so new shards must learn the journal from its start."""
    folders = state.folder.path
    if topics.clicks.start() and not (folders / shard_folder(shards[0])).exists():
        counts = " or ".join(sorted(path.name.rpartition("-")[2] for path in folders.glob("worker-0-of-*")))
        raise InputError(
            f"retention has deleted the start of {topics.clicks}, so the number of workers cannot change: "
            f"pass --workers {counts}"
        )


def watch_roles(
    monitor: EndlessMonitor,
    state: RunState,
    shards: list[Shard],
    ingest_arguments: Sequence[str],
    worker_arguments: Sequence[str],
    stop: Event,
    announce: Callable[[str], None],
) -> None:
    """Runs ingest and the workers, each with a folder inside the state folder, and monitors them until `stop`."""
    folders = state.folder.path

    def since(seconds: float) -> str:
        return f"since {format_time(round(seconds * SECOND))}" if seconds else "while starting"

    with (
        scratch_folder("shadow") as logs,
        closing(Supervisor(os.environ, logs, announce, is_endless=True)) as supervisor,
    ):
        supervisor.listeners.append(monitor.board.note)
        arguments = ["ingest", *ingest_arguments, f"--state={folders / 'ingest'}"]
        supervisor.start(Role("ingest", arguments, lambda: since(monitor.ingest_status.sent)))
        for shard in shards:
            arguments = [*worker_arguments, f"--state={folders / shard_folder(shard)}"]
            supervisor.start(worker_role(shard, arguments, lambda own: since(monitor.shard_health.heard_at(own))))
        monitor.watch(stop, supervisor.check)
        supervisor.stop(STOP_SECONDS / 2)
