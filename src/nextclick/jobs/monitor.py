"""The `monitor` job."""

from contextlib import AbstractContextManager
from pathlib import Path

from nextclick.jobs.broker import connect
from nextclick.jobs.caller import SILENT, Caller
from nextclick.options.declaration import with_defaults
from nextclick.options.roles import MonitorOptions
from nextclick.simulator.runs.summary import Summary
from nextclick.streams.kafka.monitor.standalone import monitored
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from nextclick.streams.listening import LOOPBACK


def monitored_run(folder: Path, options: MonitorOptions, caller: Caller = SILENT) -> AbstractContextManager[Summary]:
    """Follows a run to its end and gives its summary. Its page and metrics are served until the block ends."""
    options = with_defaults(MonitorOptions, options)
    topics = RunTopics(connect(options), options["run"])
    host = options["host"] or LOOPBACK
    return monitored(topics, folder, host, options["port"], options["allow_host"], caller.progress, caller.announce)
