"""Feeds a run from the results topic, as the embedded engine would."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import nullcontext
from threading import Event

import msgspec

from nextclick.simulator.replaying.run import Run
from nextclick.simulator.runs.summary import Summary
from nextclick.streams.kafka.monitor.backlog import Backlog
from nextclick.streams.kafka.monitor.faust_stream import follow
from nextclick.streams.kafka.monitor.shard_health import ShardHealth
from nextclick.streams.kafka.protocol.ledger import Ledger
from nextclick.streams.kafka.protocol.records import FromWorker, RunHeader, ShardResult
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from nextclick.streams.monitoring.board import Board


class Monitor:
    def __init__(self, topics: RunTopics, header: RunHeader, run: Run, board: Board | None) -> None:
        """It withholds the metrics until it has read every result that an earlier monitor can have exported."""
        self._topic = topics.results
        self._run = run
        self._board = board
        self._decode = topics.results_decoder(header)
        self._ledger = Ledger(header, len(run.models), run.vocabulary.ids)
        self._written_before = topics.results.end()
        self._backlog = Backlog(topics.clicks, topics.clicks_decoder(header), self._ledger.marks)
        self.shard_health = ShardHealth(header, self._ledger.marks, self._backlog)
        if board:
            board.is_catching_up = True
            board.probes.append(self.shard_health)

    def watch(
        self, stop: Event, progress: Callable[[str, float], None], check: Callable[[], None] = lambda: None
    ) -> Summary:
        """Until the run is complete, `stop` is set or `check` raises. The run's folder is written in any case."""
        try:
            with self._backlog if self._board else nullcontext(), ThreadPoolExecutor(1, "nextclick-faust") as pool:
                leave = Event()
                following = pool.submit(follow, self._topic, self._handle, leave)
                try:
                    self._wait_for(following, stop, progress, check)
                finally:
                    leave.set()
                following.result()
        finally:
            summary = self._finish()
        return summary

    def _wait_for(
        self, following: Future[None], stop: Event, progress: Callable[[str, float], None], check: Callable[[], None]
    ) -> None:
        plan = self._run.plan
        while not stop.is_set() and wait([following], 0.1).not_done:
            check()
            missing = ", ".join(map(str, self.shard_health.missing()))
            done = (self._ledger.marks.floor.next_seq - plan.first_seq) / plan.clicks
            progress(f"Replaying: waiting for {missing}" if missing else "Replaying", min(done, 0.999))
        progress("Replaying", 1)

    def _handle(self, offset: int, value: bytes) -> bool:
        record = self._decode(offset, value)
        if isinstance(record, ShardResult):
            new = self._ledger.enter(record)
            self._run.observe(new.step, new.latencies)
        if isinstance(record, FromWorker):
            self.shard_health.hear(record)
        if self._board and (offset + 1 >= self._written_before or self._ledger.is_complete):
            self._board.is_catching_up = False
        return self._ledger.is_complete

    def _finish(self) -> Summary:
        run = self._run
        if unfinished := ", ".join(map(str, self.shard_health.unfinished())):
            run.plan = msgspec.structs.replace(run.plan, notes=(*run.plan.notes, f"Unfinished: {unfinished}."))
        return run.finish()
