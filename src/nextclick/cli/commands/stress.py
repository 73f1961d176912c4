from typing import Annotated, Any

from typer import Exit, Option

from nextclick.cli.options import (
    LEARNING,
    LISTS,
    READING,
    SPLITTING,
    AsJson,
    Broker,
    Device,
    KafkaConfig,
    LogPath,
    ReplicationFactor,
    RunFolder,
    Threads,
    Workers,
    with_options,
)
from nextclick.cli.terminal import announce, working
from nextclick.errors import InputError


def _service(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="Your own service")


def _load(metavar: str | None, text: str, *flags: str) -> Any:
    return Option(*flags, metavar=metavar, help=text, rich_help_panel="Load")


@with_options(READING, SPLITTING, LEARNING, LISTS)
def stress(
    log: LogPath,
    options: Any,
    model: Annotated[
        str | None, Option("--model", "-m", metavar="MODEL", help="Start a server for this model.")
    ] = None,
    require: Annotated[
        list[str] | None, Option(metavar="RULE", help="Such as 'p99<50ms'; repeatable. By default 'in_time>=99%'.")
    ] = None,
    deadline: Annotated[str, Option(metavar="DURATION", help="A later answer is a miss.")] = "100ms",
    timeout: Annotated[str, Option(metavar="DURATION", help="Give a request up after this long.")] = "5s",
    out: RunFolder = None,
    threads: Threads = None,
    device: Device = "auto",
    as_json: AsJson = False,
    rate: Annotated[float | None, _load("N", "Requests per second; by default 100.")] = None,
    ramp_to: Annotated[float | None, _load("N", "Rise steadily from --rate to this.")] = None,
    spike_to: Annotated[float | None, _load("N", "Jump from --rate to this for the middle fifth of the run.")] = None,
    speed: Annotated[str | None, _load("FACTOR", "Follow the log's own timing, this much faster.")] = None,
    traffic: Annotated[str | None, _load("FACTOR", "Follow the log's own timing, with more sessions: 10x.")] = None,
    find_max: Annotated[bool, _load(None, "Search for the highest rate that passes.", "--find-max")] = False,
    duration: Annotated[str | None, _load("DURATION", "By default 30s, or 10s for each trial of a search.")] = None,
    connections: Annotated[int | None, _load("N", "The most HTTP connections to open; by default 2,048.")] = None,
    url: Annotated[str | None, _service("TEMPLATE", "May hold {session}, {item}, {items} and {time}.")] = None,
    body: Annotated[str | None, _service("TEMPLATE", "JSON to POST, with the same placeholders.")] = None,
    header: Annotated[list[str] | None, _service("'NAME: VALUE'", "Repeatable.")] = None,
    list_path: Annotated[
        str | None, _service("PATH", "Where the answer has its list; by default $, the whole.")
    ] = None,
    kafka: Broker = None,
    workers: Workers = None,
    kafka_config: KafkaConfig = None,
    replication_factor: ReplicationFactor = None,
) -> None:
    """Load-test a model or your own service with a log's clicks, and measure accuracy beside latency."""
    from nextclick.cli.stress_results import EXIT_CODES, show_stress
    from nextclick.simulator.replaying.run import new_run_folder
    from nextclick.streams.load.options import Load, Target
    from nextclick.streams.load.results.report import UnsavedStressError
    from nextclick.streams.load.stress import stress_test

    if url is not None and (threads is not None or device != "auto"):
        raise InputError("--threads and --device need -m: with --url, no model runs here")
    target = Target(
        model=model,
        url=url,
        body=body,
        header=header or (),
        list_path=list_path,
        kafka=kafka,
        workers=workers,
        kafka_config=kafka_config,
        replication_factor=replication_factor,
    )
    load = Load(
        rate=rate,
        ramp_to=ramp_to,
        spike_to=spike_to,
        speed=speed,
        traffic=traffic,
        find_max=find_max,
        duration=duration,
        deadline=deadline,
        timeout=timeout,
        connections=connections,
    )
    folder = out or new_run_folder()
    try:
        with working(threads, device) as resources:
            result = stress_test(log, target, load, require or (), options, resources, folder, announce)
    except UnsavedStressError as error:
        show_stress(error.result, None, as_json)
        raise
    show_stress(result, folder, as_json)
    raise Exit(EXIT_CODES[result.verdict])
