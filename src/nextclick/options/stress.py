"""The options of `stress`. Python callers give two of the groups as objects: `Target` and `Load` extend them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Annotated, Any

from nextclick.options.declaration import Option
from nextclick.options.log import Duration, TrainingOptions
from nextclick.options.running import Broker, HardwareOptions, KafkaConfig, ReplicationFactor, RunFolderOption, Workers

_service = partial(Option, panel="Your own service")
_load = partial(Option, panel="Load")


class StressOptions(RunFolderOption, HardwareOptions, TrainingOptions, total=False):
    require: Annotated[
        Sequence[str], Option("Such as 'p99<50ms'; repeatable. By default 'in_time>=99%'.", "RULE", default=())
    ]


@dataclass(frozen=True, kw_only=True)
class TargetOptions:
    # In Python it is whatever a model can be, an object included.
    model: Annotated[str | Any, Option("Start a server for this model.", "MODEL", flags=("--model", "-m"))] = None
    url: Annotated[str | None, _service("May hold {session}, {item}, {items} and {time}.", "TEMPLATE")] = None
    body: Annotated[str | None, _service("JSON to POST, with the same placeholders.", "TEMPLATE")] = None
    header: Annotated[Sequence[str], _service("Repeatable.", "'NAME: VALUE'")] = ()
    list_path: Annotated[str | None, _service("Where the answer has its list; by default $, the whole.", "PATH")] = None
    kafka: Broker = None
    workers: Workers = None
    kafka_config: KafkaConfig = None
    replication_factor: ReplicationFactor = None


@dataclass(frozen=True, kw_only=True)
class LoadOptions:
    rate: Annotated[float | None, _load("Requests per second.", "N", fallback=100)] = None
    ramp_to: Annotated[float | None, _load("Rise steadily from --rate to this.", "N")] = None
    spike_to: Annotated[float | None, _load("Jump from --rate to this for the middle fifth of the run.", "N")] = None
    speed: Annotated[str | float | None, _load("Follow the log's own timing, this much faster.", "FACTOR")] = None
    traffic: Annotated[str | float | None, _load("Follow the log's own timing, with more sessions: 10x.", "FACTOR")] = (
        None
    )
    find_max: Annotated[bool, _load("Search for the highest rate that passes.", flags=("--find-max",))] = False
    duration: Annotated[Duration, _load("By default 30s, or 10s for each trial of a search.", "DURATION")] = None
    deadline: Annotated[str | timedelta, Option("A later answer is a miss.", "DURATION")] = "100ms"
    timeout: Annotated[str | timedelta, Option("Give a request up after this long.", "DURATION")] = "5s"
    connections: Annotated[int | None, _load("The most HTTP connections to open.", "N", fallback=2048)] = None
