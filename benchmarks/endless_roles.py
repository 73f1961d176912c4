"""The roles of a run with no end, as processes that a benchmark can harm and measure.

They are forked from a process that has done the imports, so that a restart costs little.
"""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.chaos import Scraper
from nextclick.errors import InputError
from nextclick.jobs.caller import Caller
from nextclick.jobs.ingest import ingest_topic
from nextclick.jobs.monitor import monitored_run
from nextclick.jobs.worker import work_on_shard
from nextclick.simulator.endless.files import read_state
from nextclick.simulator.endless.snapshots import SNAPSHOT_FILE
from nextclick.streams.kafka.client.connection import KafkaConnection
from nextclick.streams.kafka.local_broker import free_ports
from nextclick.streams.kafka.monitor.endless import EndlessMonitor
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from nextclick.streams.kafka.worker.worker import ShardEngine

PATIENCE_SECONDS = 240
_FORKS = get_context("forkserver")
_FORKS.set_forkserver_preload(["benchmarks.endless_roles"])


def _play(name: str, folder: Path, bundles: list[Path], options: dict[str, Any]) -> None:
    """Notes its processor time in NAME.ready when it takes up its work, and any refusal in NAME.error."""

    def note_ready() -> None:
        if not (folder / f"{name}.ready").exists():
            (folder / f"{name}.ready").write_text(str(time.process_time()))

    def noting_ready(method: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *arguments: note_ready() or method(*arguments)

    ShardEngine.answer_next = noting_ready(ShardEngine.answer_next)
    EndlessMonitor.watch = noting_ready(EndlessMonitor.watch)
    try:
        if name.startswith("ingest"):
            ingest_topic(bundles, options, Caller(announce=lambda line: line.startswith("Reading") and note_ready()))
        elif name.startswith("worker"):
            work_on_shard(bundles, options)
        else:
            with monitored_run(folder / "unused", options):
                pass
    except InputError as error:
        (folder / f"{name}.error").write_text(str(error))
        sys.exit(2)


class EndlessRoles:
    """Their names are `monitor`, `worker-N`, and any that starts with `ingest`. Each has a state folder of its own."""

    def __init__(self, address: str, folder: Path, bundles: list[Path], workers: int, **source: Any) -> None:
        """The run and its source topic are named after the folder."""
        self.topics = RunTopics(KafkaConnection(address), folder.name)
        self._topic = f"{folder.name}-shop"
        self.topics.connection.create_topic(self._topic, 6, None)
        self.workers = [f"worker-{shard}" for shard in range(workers)]
        self.processes: dict[str, Any] = {}
        self.fenced = 0
        """How often an ingest has found that another had taken over."""
        self.folder = folder
        self._bundles = bundles
        self._source = {"topic": self._topic, **source}
        self._producer = self.topics.connection.producer(enable_idempotence=True, linger_ms=20)
        (self._port,) = free_ports(1)
        self.scraper = Scraper(self._port, seconds_between=0.5)

    def send(self, records: Iterable[Any]) -> None:
        for record in records:
            value = record if isinstance(record, bytes) else msgspec.json.encode(record)
            self._producer.send(self._topic, value, key=getattr(record, "session", "").encode())

    def start(self, name: str) -> None:
        """After kill -9 of the process that had this name."""
        self.end(name, signal.SIGKILL)
        options = {"kafka": self.topics.connection.servers, "run": self.topics.name, "state": self.folder / name}
        if name in self.workers:
            options |= {"shard": self.workers.index(name), "workers": len(self.workers), "threads": 1}
        else:
            options |= {"port": self._port} if name == "monitor" else self._source
        self.processes[name] = _FORKS.Process(target=_play, args=(name, self.folder, self._bundles, options))
        self.processes[name].start()

    def end(self, name: str, how: signal.Signals) -> None:
        if process := self.processes.pop(name, None):
            if process.is_alive():
                os.kill(process.pid, how)
            process.join()
        (self.folder / f"{name}.ready").unlink(missing_ok=True)

    def is_ready(self, name: str) -> bool:
        return (self.folder / f"{name}.ready").exists()

    def start_seconds(self, name: str) -> float:
        """Of processor time, without the imports."""
        return float((self.folder / f"{name}.ready").read_text())

    def saved_offset(self, name: str) -> int:
        """The first record that the role would need after a restart."""
        snapshot = self.folder / name / SNAPSHOT_FILE
        return read_state(snapshot)["mark"] if snapshot.exists() else 0

    def wait_until(self, condition: Callable[[], Any]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError(f"the run has stalled at {self.scraper.counters}")
            self.check()
            time.sleep(0.05)

    def check(self) -> None:
        for name, process in list(self.processes.items()):
            if process.exitcode is not None:
                error = self.folder / f"{name}.error"
                cause = error.read_text() if error.exists() else f"exit code {process.exitcode}"
                error.unlink(missing_ok=True)
                if "taken over" in cause:
                    self.fenced += 1
                    self.end(name, signal.SIGKILL)
                elif "does not answer" in cause:  # it was starting while the broker was down
                    self.start(name)
                else:
                    raise RuntimeError(f"{name} failed: {cause}")

    def close(self) -> None:
        with closing(self.scraper), closing(self._producer):
            for name in list(self.processes):
                self.end(name, signal.SIGKILL)
