"""The `monitor` job."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nextclick.jobs.broker import connect
from nextclick.jobs.caller import SILENT, Caller
from nextclick.options.declaration import with_defaults
from nextclick.options.roles import MonitorOptions
from nextclick.simulator.runs.summary import Summary
from nextclick.streams.kafka.monitor.folder import require_claimable
from nextclick.streams.kafka.monitor.standalone import follow_endless_run, follow_replay
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from nextclick.streams.kafka.run_state import join_run
from nextclick.streams.listening import LOOPBACK
from nextclick.streams.monitoring.server import RunServer


@contextmanager
def monitored_run(folder: Path, options: MonitorOptions, caller: Caller = SILENT) -> Iterator[Summary | None]:
    """Follows a replay to its end and gives its summary, or a run with no end until it is asked to stop.

    The page and the metrics are served until the block ends.
    """
    options = with_defaults(MonitorOptions, options)
    topics = RunTopics(connect(options), options["run"])
    require_claimable(folder)
    with RunServer(options["host"] or LOOPBACK, options["port"], options["allow_host"]) as server:
        caller.announce(server.describe())
        if state := join_run(topics, "monitor", "monitor", options["state"], caller.announce):
            with state:
                follow_endless_run(topics, state, server, caller.announce)
            yield None
        else:
            yield follow_replay(topics, folder, server, caller.progress, caller.announce)
