"""`replay --kafka`: every role of a run, from one command."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from threading import Thread

from nextclick.simulator.interrupts import stop_requests
from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.protocol.split import Split
from nextclick.simulator.replaying.run import Run
from nextclick.simulator.runs.summary import Summary
from nextclick.streams.kafka.cluster import running_cluster
from nextclick.streams.kafka.deployment import Deployment
from nextclick.streams.kafka.monitor.monitor import Monitor
from nextclick.streams.kafka.producer.frames import send_split
from nextclick.streams.monitoring.board import Board


def replay_on_kafka(
    run: Run,
    split: Split,
    named_models: Sequence[NamedModel],
    resources: Resources,
    speed: float,
    deployment: Deployment,
    board: Board | None,
    announce: Callable[[str], None],
) -> Summary:
    """The twin of `replay_embedded`. This process is the producer and the monitor."""
    with ExitStack() as stack:
        try:
            cluster = stack.enter_context(
                running_cluster(split, named_models, resources, deployment, announce, run.plan.command)
            )
            monitor = Monitor(cluster.topics, cluster.header, run, board)
        except KeyboardInterrupt:
            return run.finish()
        except Exception:
            run.abandon()
            raise
        if board:
            cluster.supervisor.listeners.append(board.note)
        run.fit_seconds = {bundle.name: bundle.fit_seconds for bundle in cluster.bundles}
        run.learns = {bundle.name: bundle.spec.learns for bundle in cluster.bundles}
        with stop_requests() as stop, stack.pop_all():  # a second Ctrl-C must not cut the clean-up short
            producing = _in_background(lambda: send_split(cluster.writer, split, speed, stop))

            def check() -> None:
                cluster.check()
                if producing.done():
                    producing.result()

            try:
                return monitor.watch(stop, resources.progress, check)
            finally:
                stop.set()


def _in_background(work: Callable[[], None]) -> Future[None]:
    """On a daemon thread, unlike an executor's: a write to a broker that has gone must not hold up the exit."""
    future: Future[None] = Future()

    def run() -> None:
        try:
            work()
            future.set_result(None)
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, name="nextclick-producer", daemon=True).start()
    return future
