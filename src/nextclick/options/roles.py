"""The options of the Kafka roles that are run apart: `produce`, `worker` and `monitor`."""

from functools import partial
from typing import Annotated, Literal

from nextclick.options.declaration import Option
from nextclick.options.log import BreakdownOption, Options
from nextclick.options.running import (
    DASHBOARD_PORT,
    SPEED,
    ConnectionOptions,
    HardwareOptions,
    ListeningOptions,
    ReplicationFactor,
    RoleOptions,
    RunFolderOption,
    RunName,
)

_for_json = partial(Option, panel="With --format json")


class ProduceOptions(ConnectionOptions, Options, BreakdownOption, total=False):
    run: RunName
    replication_factor: ReplicationFactor
    speed: Annotated[str | float, SPEED]
    format: Annotated[
        Literal["frames", "json"], Option("Frames for a run's workers, or one JSON click per record.", default="frames")
    ]
    topic: Annotated[str | None, _for_json("Created if it does not exist.", "NAME")]
    partitions: Annotated[int | None, _for_json("For a new topic; by default the broker's.")]
    loop: Annotated[bool, _for_json("Start again at the end, until stopped.", default=False, flags=("--loop",))]
    laps: Annotated[int | None, _for_json("Loop this many times in all.")]


class WorkerOptions(RoleOptions, HardwareOptions, total=False):
    shard: Annotated[int, Option("Which share of the sessions it answers, from 0.", default=0)]
    workers: Annotated[int, Option("How many shares there are.", default=1)]


class MonitorOptions(RoleOptions, RunFolderOption, ListeningOptions, total=False):
    port: Annotated[int, DASHBOARD_PORT._replace(default=0)]
