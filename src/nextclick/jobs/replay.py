"""The `replay` job, embedded or on Kafka."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from nextclick.errors import InputError
from nextclick.jobs.caller import SILENT, Caller
from nextclick.jobs.outside import endpoints_of, entered
from nextclick.options.declaration import only, with_defaults
from nextclick.options.log import Options
from nextclick.options.replays import ReplayOptions, ServiceOptions
from nextclick.simulator.models.named import Models, name_models
from nextclick.simulator.protocol.pacing import parse_speed
from nextclick.simulator.reading.reader import Source
from nextclick.simulator.replaying.embedded import open_run, replay_embedded
from nextclick.simulator.replaying.first_run import compile_engine, models_compiled_ahead
from nextclick.simulator.replaying.options import load_split, read_options_of, rules_of
from nextclick.simulator.runs.summary import Summary
from nextclick.simulator.runs.terms import Terms
from nextclick.simulator.stored import require_vacant
from nextclick.streams.kafka.deployment import Deployment
from nextclick.streams.listening import LOOPBACK


@contextmanager
def replayed(source: Source, models: Models, options: ReplayOptions, caller: Caller = SILENT) -> Iterator[Summary]:
    """Runs a replay and gives its summary. Its page and metrics are served until the block ends."""
    options = with_defaults(ReplayOptions, options)
    _require_port_to_listen(options)
    deployment = Deployment.of(
        options["kafka"], options["workers"], options["kafka_config"], options["replication_factor"], options["run"]
    )
    resources = caller.resources(options)
    speed = parse_speed(options["speed"])
    named_models = name_models(models, outside=deployment is None)
    terms = Terms.of([model.name for model in named_models], options["baseline"], options["require"])
    log_options = only(Options, options)
    endpoints = endpoints_of(named_models, only(ServiceOptions, options), rules_of(log_options, named_models).k)
    folder = Path(options["out"]) if options["out"] else None
    if folder:
        require_vacant(folder)

    with ExitStack() as stack:
        is_first_run = deployment is None and stack.enter_context(models_compiled_ahead(named_models, resources))
        server = None
        if options["port"] is not None:
            from nextclick.streams.monitoring.server import RunServer  # aiohttp is slow to import

            server = stack.enter_context(RunServer(options["host"] or LOOPBACK, options["port"], options["allow_host"]))
        caller.progress("Reading the log", 0)
        split = load_split(source, log_options, named_models, options["by"], may_skip=deployment is None)
        split.require_test_clicks()
        contestants = stack.enter_context(entered(named_models, endpoints, split, read_options_of(log_options)))
        caller.progress("Reading the log", 1)
        notes = [note for contestant in contestants for note in contestant.notes]
        run = open_run(split, named_models, folder, caller.command, notes)
        run.terms = terms
        for note in run.plan.notes:
            caller.announce(note)
        board = None
        if server:
            from nextclick.streams.monitoring.replay import ReplayBoard

            board = ReplayBoard(run, _title(source))
            resources = board.following(resources)
            server.show_board(board)
            caller.announce(server.describe())
        if is_first_run:
            compile_engine()
        if deployment is None:
            yield replay_embedded(run, split, named_models, resources, speed, contestants)
        else:
            from nextclick.streams.kafka.replay import replay_on_kafka  # Faust is slow to import

            yield replay_on_kafka(run, split, named_models, resources, speed, deployment, board, caller.announce)


def _title(source: Source) -> str:
    return f"Replay of {Path(source).name}" if isinstance(source, str | Path) else "Replay"


def _require_port_to_listen(options: ReplayOptions) -> None:
    if options["port"] is None and options["host"] not in (None, LOOPBACK):
        raise InputError("--host needs --port")
    if options["port"] is None and options["allow_host"]:
        raise InputError("--allow-host needs --port")
