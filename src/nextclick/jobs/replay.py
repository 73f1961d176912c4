"""The main job from start to end, embedded or on Kafka, for the command line and the Python API alike."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from nextclick.errors import InputError
from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.models.named import Model, name_models
from nextclick.simulator.protocol.pacing import parse_speed
from nextclick.simulator.reading.reader import Source
from nextclick.simulator.replaying.embedded import open_run, replay_embedded
from nextclick.simulator.replaying.options import Options, load_split
from nextclick.simulator.runs.summary import Summary
from nextclick.simulator.stored import require_vacant
from nextclick.streams.kafka.deployment import Deployment
from nextclick.streams.listening import LOOPBACK


@dataclass(frozen=True, kw_only=True)
class Launch:
    """How a replay is run. None of this changes a list."""

    out: Path | None = None
    speed: str | float = "max"
    port: int | None = None
    host: str | None = None
    allow_host: Sequence[str] = ()
    kafka: Deployment | None = None
    command: str = ""

    def __post_init__(self) -> None:
        if self.port is None and self.host not in (None, LOOPBACK):
            raise InputError("--host needs --port")
        if self.port is None and self.allow_host:
            raise InputError("--allow-host needs --port")


@contextmanager
def replayed(
    source: Source,
    models: Sequence[Model],
    options: Options,
    launch: Launch,
    resources: Resources,
    announce: Callable[[str], None],
) -> Iterator[Summary]:
    """Runs a replay and gives its summary. Its page and metrics are served until the block ends."""
    speed, named_models = parse_speed(launch.speed), name_models(models)
    if launch.out:
        require_vacant(launch.out)
    with ExitStack() as stack:
        server = None
        if launch.port is not None:
            from nextclick.streams.monitoring.server import RunServer

            server = stack.enter_context(RunServer(launch.host or LOOPBACK, launch.port, launch.allow_host))
        resources.progress("Reading the log", 0)
        split = load_split(source, options, named_models)
        resources.progress("Reading the log", 1)
        run = open_run(split, named_models, launch.out, launch.command)
        for note in split.log.notes:
            announce(note)
        if server:
            server.show(run)
            announce(server.describe())
        if launch.kafka is None:
            yield replay_embedded(run, split, named_models, resources, speed)
        else:
            from nextclick.streams.kafka.replay import replay_on_kafka  # Faust is slow to import

            yield replay_on_kafka(run, split, named_models, resources, speed, launch.kafka, server, announce)
