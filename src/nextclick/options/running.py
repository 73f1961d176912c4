"""Where and how fast a job runs, and where its results go. None of these changes a list."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, TypedDict

from nextclick.options.declaration import Option

on_kafka = partial(Option, panel="Kafka")

Broker = Annotated[str | None, on_kafka("Run through this broker, or a private one with local.", "HOST:PORT")]
Workers = Annotated[int | None, on_kafka("Worker processes.", fallback=1)]
RunName = Annotated[str | None, on_kafka("Names the run's topics.", "NAME")]
KafkaConfig = Annotated[Path | str | None, on_kafka("Brokers, SASL and TLS, as Java or librdkafka properties.", "FILE")]
ReplicationFactor = Annotated[int | None, on_kafka("For new topics; by default the broker's.")]

Threads = Annotated[int | None, Option("Threads per process; by default the cores that it can have.")]

DEVICE = Option("Where neural models run: auto (CUDA when present), cpu, cuda or cuda:N.", default="auto")
SPEED = Option("max, or how many times faster than the log's own clock, such as 60x.", default="max")
DASHBOARD_PORT = Option("Serve the dashboard and /metrics on this port; 0 takes any free one.")


class ThreadsOption(TypedDict, total=False):
    threads: Threads


class HardwareOptions(ThreadsOption, total=False):
    device: Annotated[str, DEVICE]


class RunFolderOption(TypedDict, total=False):
    out: Annotated[Path | str | None, Option("The run folder; by default a new one in runs/.", "DIR")]


class DocumentsOption(TypedDict, total=False):
    out: Annotated[
        Path | str | None,
        Option(
            "A .html, .md, .csv or .tex file, or a folder for all four; by default a new one in reports/.",
            "PATH",
        ),
    ]


class ListeningOptions(TypedDict, total=False):
    host: Annotated[str | None, Option("The address to listen on.", fallback="127.0.0.1")]
    allow_host: Annotated[
        Sequence[str], Option("Also answer under this domain name, as behind a proxy; repeatable.", "NAME", default=())
    ]


class DeploymentOptions(TypedDict, total=False):
    """For a job that starts all the Kafka roles itself."""

    kafka: Broker
    workers: Workers
    run: RunName
    kafka_config: KafkaConfig
    replication_factor: ReplicationFactor


class ConnectionOptions(TypedDict, total=False):
    """For a Kafka role that is run apart."""

    kafka: Annotated[
        str | None,
        on_kafka(
            "The broker, or several with commas; by default the bootstrap.servers of --kafka-config.", "HOST:PORT"
        ),
    ]
    kafka_config: KafkaConfig


class RoleOptions(ConnectionOptions, total=False):
    run: Annotated[str, on_kafka("The same for every role.", "NAME", required=True)]
