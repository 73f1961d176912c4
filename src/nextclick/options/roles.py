"""The options of the Kafka roles that are run apart, and of `shadow`, which runs them together."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal, TypedDict

from nextclick.options.declaration import Option
from nextclick.options.log import BreakdownOption, Duration, LearningOptions, ListOptions, Options, ReadingOptions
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
    on_kafka,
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


class StateOption(TypedDict, total=False):
    state: Annotated[
        Path | str | None, Option("Where a run with no end keeps its snapshots; by default a folder in state/.", "DIR")
    ]


class SourceOptions(ReadingOptions, LearningOptions, ListOptions, total=False):
    """How a topic of the user's is read, and the rules of its run."""

    topic: Annotated[str, on_kafka("Yours, with a JSON object per event. It is only read.", "NAME", required=True)]
    lateness: Annotated[Duration, on_kafka("How long to wait for a quiet partition.", "DURATION", default="2s")]
    replication_factor: ReplicationFactor


class IngestOptions(RoleOptions, SourceOptions, StateOption, total=False):
    pass


class ShadowOptions(ConnectionOptions, SourceOptions, StateOption, ListeningOptions, HardwareOptions, total=False):
    run: RunName
    workers: Annotated[int, on_kafka("Worker processes.", default=1)]
    port: Annotated[int, DASHBOARD_PORT._replace(default=9464)]


class WorkerOptions(RoleOptions, StateOption, HardwareOptions, total=False):
    shard: Annotated[int, Option("Which share of the sessions it answers, from 0.", default=0)]
    workers: Annotated[int, Option("How many shares there are.", default=1)]


class MonitorOptions(RoleOptions, StateOption, RunFolderOption, ListeningOptions, total=False):
    port: Annotated[int, DASHBOARD_PORT._replace(default=0)]
