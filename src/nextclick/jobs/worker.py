"""The `worker` job."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from nextclick.jobs.broker import connect
from nextclick.jobs.caller import SILENT, Caller
from nextclick.options.declaration import with_defaults
from nextclick.options.roles import WorkerOptions
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from nextclick.streams.kafka.protocol.shards import Shard
from nextclick.streams.kafka.run_state import join_run, shard_folder, stop_requests_with_deadline
from nextclick.streams.kafka.worker.admission import load_bundles
from nextclick.streams.kafka.worker.endless import EndlessWorker
from nextclick.streams.kafka.worker.worker import Worker


class ShardWork(msgspec.Struct, frozen=True):
    run: str
    shard: int
    workers: int
    answered: int

    def describe(self) -> str:
        shard = Shard(self.shard, self.workers)
        return f"This worker answered {self.answered:,} clicks of {shard} in the run {self.run}."


def work_on_shard(bundles: Sequence[Path], options: WorkerOptions, caller: Caller = SILENT) -> ShardWork:
    options = with_defaults(WorkerOptions, options)
    shard = Shard(options["shard"], options["workers"])
    resources = caller.resources(options)
    topics = RunTopics(connect(options), options["run"])
    if not topics.clicks.end():
        load_bundles(bundles)  # a bad one is refused now, and not after the wait for the run
    if state := join_run(topics, f"worker, {shard}", shard_folder(shard), options["state"], caller.announce):
        with state:
            worker = EndlessWorker(topics, state, bundles, shard, resources)
            with stop_requests_with_deadline() as stop:
                answered = worker.run(stop)
    else:
        answered = Worker(topics, bundles, shard, resources, caller.announce).run()
    return ShardWork(options["run"], options["shard"], options["workers"], answered)
