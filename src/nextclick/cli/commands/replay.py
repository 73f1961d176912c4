from typing import Any

from nextclick.cli.listening_options import AllowHost, Host, Linger, Port
from nextclick.cli.options import (
    EVERY_GROUP,
    AsJson,
    Broker,
    Device,
    KafkaConfig,
    LogPath,
    Models,
    ReplicationFactor,
    RunFolder,
    RunName,
    Speed,
    Threads,
    Workers,
    with_options,
)
from nextclick.cli.terminal import announce, typed_command, working
from nextclick.errors import InputError


@with_options(*EVERY_GROUP)
def replay(
    log: LogPath,
    models: Models,
    options: Any,
    out: RunFolder = None,
    speed: Speed = "max",
    port: Port = None,
    host: Host = None,
    allow_host: AllowHost = None,
    linger: Linger = None,
    threads: Threads = None,
    device: Device = "auto",
    as_json: AsJson = False,
    kafka: Broker = None,
    workers: Workers = None,
    run: RunName = None,
    kafka_config: KafkaConfig = None,
    replication_factor: ReplicationFactor = None,
) -> None:
    """Fit models on a log's history, replay the rest as live traffic, and grade every list."""
    from nextclick.cli.results import end_run, show_results
    from nextclick.jobs.replay import Launch, replayed
    from nextclick.simulator.events.times import parse_duration
    from nextclick.simulator.replaying.run import new_run_folder
    from nextclick.streams.kafka.deployment import Deployment

    for flag, value in {"--host": host, "--linger": linger}.items():
        if port is None and value is not None:
            raise InputError(f"{flag} needs --port")
    folder = out or new_run_folder()
    lingering = parse_duration(linger or "0")
    deployment = Deployment.of(kafka, workers, kafka_config, replication_factor, run)
    launch = Launch(
        out=folder,
        speed=speed,
        port=port,
        host=host,
        allow_host=allow_host or (),
        kafka=deployment,
        command=typed_command(),
    )
    with working(threads, device) as resources, replayed(log, models, options, launch, resources, announce) as summary:
        show_results(summary, folder, as_json)
        end_run(summary, lingering)
