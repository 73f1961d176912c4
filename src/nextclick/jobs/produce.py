"""The `produce` job."""

import msgspec

from nextclick.errors import InputError
from nextclick.jobs.broker import connect
from nextclick.jobs.caller import SILENT, Caller
from nextclick.options.declaration import only, with_defaults
from nextclick.options.log import Options
from nextclick.options.roles import ProduceOptions
from nextclick.simulator.protocol.pacing import parse_speed
from nextclick.simulator.reading.reader import Source
from nextclick.simulator.replaying.options import load_split
from nextclick.streams.kafka.producer.frames import produce_run
from nextclick.streams.kafka.producer.plain_json import clicks_to_export, prepare_topic, produce_json
from nextclick.streams.kafka.protocol.run_topics import RunTopics


class Produced(msgspec.Struct, frozen=True):
    topic: str
    clicks: int


def produce_clicks(source: Source, options: ProduceOptions, caller: Caller = SILENT) -> Produced:
    options = with_defaults(ProduceOptions, options)
    speed = parse_speed(options["speed"])
    for_json = options["loop"] or any(options.get(name) is not None for name in ("topic", "partitions", "laps"))
    if options["format"] == "frames" and options["run"] and not for_json:
        return _produce_frames(source, options["run"], speed, options, caller)
    if options["format"] == "json" and options["topic"] and not options["run"]:
        return _produce_json(source, options["topic"], speed, options, caller)
    raise InputError("give --run NAME, or --format json --topic NAME; only JSON takes --partitions and loops")


def _produce_frames(source: Source, run: str, speed: float, options: ProduceOptions, caller: Caller) -> Produced:
    topics = RunTopics(connect(options), run)
    split = load_split(source, only(Options, options), by=options["by"])
    sent = produce_run(topics, split, speed, options["replication_factor"], caller.command, caller.progress)
    return Produced(topics.clicks.name, sent)


def _produce_json(source: Source, topic: str, speed: float, options: ProduceOptions, caller: Caller) -> Produced:
    if options["by"]:
        raise InputError("--format json makes no run to break down: leave out --by")
    laps = options["laps"]
    if laps is not None and laps < 1:
        raise InputError(f"--laps is at least 1, not {laps}")
    if laps is None and not options["loop"]:
        laps = 1
    connection = connect(options)
    split = clicks_to_export(source, only(Options, options))
    prepare_topic(connection, topic, options["partitions"], options["replication_factor"])
    return Produced(topic, produce_json(connection, topic, split, speed, laps, caller.progress))
