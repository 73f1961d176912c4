"""The `shadow` job."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex
from typing import Any

import msgspec

from nextclick.jobs.broker import connect
from nextclick.jobs.caller import SILENT, Caller
from nextclick.jobs.ingest import endless_history, require_readable, source_of
from nextclick.options.declaration import flag_of, only, options_in, with_defaults
from nextclick.options.roles import ShadowOptions, SourceOptions
from nextclick.options.running import ConnectionOptions
from nextclick.simulator.endless.folder import StateFolder, claim_default_folder
from nextclick.simulator.replaying.items import NO_TABLE
from nextclick.streams.kafka.client.connection import KafkaConnection
from nextclick.streams.kafka.ingest.ingest import begin_run
from nextclick.streams.kafka.monitor.endless import EndlessMonitor
from nextclick.streams.kafka.protocol.records import SourceCounts
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from nextclick.streams.kafka.protocol.shards import Shard
from nextclick.streams.kafka.run_state import claim_folder, stop_requests_with_deadline, stored_start
from nextclick.streams.kafka.shadow import require_shards_can_start, watch_roles
from nextclick.streams.kafka.worker.admission import card_of, load_bundles, require_same_models
from nextclick.streams.listening import LOOPBACK
from nextclick.streams.monitoring.server import RunServer


class Shadowing(msgspec.Struct, frozen=True):
    """A run whose dashboard is up."""

    url: str
    run: str
    state: str


def shadow_topic(
    bundle_paths: Sequence[Path],
    options: ShadowOptions,
    caller: Caller = SILENT,
    on_ready: Callable[[Shadowing], None] = lambda shadowing: None,
) -> SourceCounts:
    """Until it is asked to stop. The counts are the whole run's."""
    options = with_defaults(ShadowOptions, options)
    shards = Shard.all_of(options["workers"])
    resources = caller.resources(options)
    connection = connect(options)
    source = source_of(connection, options)
    bundles = load_bundles(bundle_paths)
    history = endless_history(bundles, options)
    cards = [card_of(bundle) for bundle in bundles]

    history_digest = history.log.digest
    identity = [history_digest, history.rules, source.options, [card.digest for card in cards], options["run"]]
    default_name = f"shadow-{source.topic[:100]}-{hashlib.sha256(msgspec.json.encode(identity)).hexdigest()[:8]}"

    def claim(path: Path) -> StateFolder:
        topics = _topics_for(connection, options["run"], path)
        if not topics.clicks.end():
            require_readable(connection, source)
        return claim_folder(topics, "shadow", history_digest, path)

    with RunServer(options["host"] or LOOPBACK, options["port"], options["allow_host"]) as server:
        folder = claim(Path(options["state"])) if options["state"] else claim_default_folder(default_name, claim)
        topics = _topics_for(connection, options["run"], folder.path)
        with begin_run(topics, folder, history, source.topic, options["replication_factor"]) as state:
            require_shards_can_start(topics, state, shards)
            require_same_models(cards, topics.models_so_far(state.header) or cards)
            monitor = EndlessMonitor(topics, state, cards)
            server.show_board(monitor.board)
            caller.announce(
                f"Shadowing the topic {source.topic} as the run {topics.name}; the state is in {folder.path}."
            )
            caller.announce(server.describe())
            del bundles, history  # the monitor runs for weeks, and needs neither

            shared = [*map(str, bundle_paths), f"--run={topics.name}", *_flags(ConnectionOptions, options)]
            hardware = [f"--device={resources.device}", f"--threads={max(1, resources.threads // len(shards))}"]
            # The run has its item table now. A restarted ingest must not depend on a file that may have changed.
            ingest = [*shared, *_flags(SourceOptions, {**options, "items": NO_TABLE})]
            with stop_requests_with_deadline() as stop:
                on_ready(Shadowing(server.url, topics.name, str(folder.path)))
                watch_roles(monitor, state, shards, ingest, shared + hardware, stop, caller.announce)
            return monitor.ingest_status.counts


def _topics_for(connection: KafkaConnection, run: str | None, folder: Path) -> RunTopics:
    """Those that `--run` names, or else the state folder's, or else new ones."""
    if run is None:
        start = stored_start(folder)
        run = start.name if start else f"nextclick-shadow-{datetime.now(UTC):%Y%m%d}-{token_hex(3)}"
    return RunTopics(connection, run)


def _flags(group: Any, options: Mapping[str, Any]) -> Iterator[str]:
    """The group's options, as a child's command line takes them."""
    for name, value in only(group, options).items():
        flag = (options_in(group)[name].option.flags or [flag_of(name)])[0]
        if isinstance(value, bool):
            yield flag if value else f"--no-{flag[2:]}"
        elif value is not None:
            yield from (flag, ",".join(value) if isinstance(value, list | tuple) else str(value))
