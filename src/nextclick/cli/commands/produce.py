from typing import Annotated, Any, Literal

from typer import Option

from nextclick.cli.kafka_options import Servers, connect
from nextclick.cli.options import (
    EVERY_GROUP,
    AsJson,
    KafkaConfig,
    LogPath,
    ReplicationFactor,
    RunName,
    Speed,
    with_options,
)
from nextclick.cli.terminal import print_json, show_lines, typed_command, working
from nextclick.errors import InputError

_FOR_JSON: dict[str, Any] = {"rich_help_panel": "With --format json"}
Format = Annotated[
    Literal["frames", "json"], Option("--format", help="Frames for a run's workers, or one JSON click per record.")
]


@with_options(*EVERY_GROUP)
def produce(
    log: LogPath,
    kafka: Servers,
    options: Any,
    run: RunName = None,
    speed: Speed = "max",
    record_format: Format = "frames",
    topic: Annotated[str | None, Option(metavar="NAME", help="Created if it does not exist.", **_FOR_JSON)] = None,
    partitions: Annotated[int | None, Option(help="For a new topic; by default the broker's.", **_FOR_JSON)] = None,
    loop: Annotated[bool, Option("--loop", help="Start again at the end, until stopped.", **_FOR_JSON)] = False,
    laps: Annotated[int | None, Option(min=1, help="Loop this many times in all.", **_FOR_JSON)] = None,
    kafka_config: KafkaConfig = None,
    replication_factor: ReplicationFactor = None,
    as_json: AsJson = False,
) -> None:
    """Send a log's clicks to Kafka: a run's test period for its workers, or plain JSON for your own systems."""
    from nextclick.simulator.protocol.pacing import parse_speed
    from nextclick.simulator.replaying.options import load_split
    from nextclick.streams.kafka.producer.frames import produce_run
    from nextclick.streams.kafka.producer.plain_json import clicks_to_export, prepare_topic, produce_json
    from nextclick.streams.kafka.protocol.run_topics import RunTopics

    pace = parse_speed(speed)
    with working() as resources:
        if record_format == "frames" and run and (topic, partitions, laps, loop) == (None, None, None, False):
            topics = RunTopics(connect(kafka, kafka_config), run)
            split, topic = load_split(log, options), topics.clicks.name
            sent = produce_run(topics, split, pace, replication_factor, typed_command(), resources.progress)
        elif record_format == "json" and topic and not run:
            connection, split = connect(kafka, kafka_config), clicks_to_export(log, options)
            prepare_topic(connection, topic, partitions, replication_factor)
            sent = produce_json(connection, topic, split, pace, laps or (None if loop else 1), resources.progress)
        else:
            raise InputError("give --run NAME, or --format json --topic NAME; only JSON takes --partitions and loops")
    if as_json:
        print_json({"topic": topic, "clicks": sent})
    else:
        show_lines(f"Sent {sent:,} clicks to {topic}.")
