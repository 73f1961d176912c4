"""The `ingest` job, and what `shadow` shares with it."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from nextclick.errors import InputError
from nextclick.jobs.broker import connect
from nextclick.jobs.caller import SILENT, Caller
from nextclick.options.declaration import only, with_defaults
from nextclick.options.log import Options
from nextclick.options.roles import IngestOptions, SourceOptions
from nextclick.simulator.endless.rules import endless_rules
from nextclick.simulator.events.times import parse_duration
from nextclick.simulator.models.bundle import Bundle
from nextclick.simulator.models.named import NamedModel, name_models
from nextclick.simulator.protocol.history import History
from nextclick.simulator.replaying.items import choose_item_table
from nextclick.simulator.replaying.options import read_options_of, rules_of
from nextclick.streams.kafka.client.connection import KafkaConnection
from nextclick.streams.kafka.ingest.ingest import Ingest, Source, begin_run
from nextclick.streams.kafka.ingest.source import require_source, sample_layout
from nextclick.streams.kafka.protocol.records import SourceCounts
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from nextclick.streams.kafka.run_state import claim_role_folder, stop_requests_with_deadline
from nextclick.streams.kafka.worker.admission import load_bundles


def ingest_topic(bundles: Sequence[Path], options: IngestOptions, caller: Caller = SILENT) -> SourceCounts:
    """Until it is asked to stop. The counts are the whole run's."""
    options = with_defaults(IngestOptions, options)
    topics = RunTopics(connect(options), options["run"])
    source = source_of(topics.connection, options)
    history = endless_history(load_bundles(bundles), options)
    if not topics.clicks.end():
        require_readable(topics.connection, source)
    folder = claim_role_folder(topics, "ingest", "ingest", options["state"], history.log.digest)
    with begin_run(topics, folder, history, source.topic, options["replication_factor"]) as state:
        caller.announce(f"The state is in {folder.path}.")
        with (
            stop_requests_with_deadline() as stop,
            closing(Ingest(topics, state, history, source, caller.announce)) as ingest,
        ):
            ingest.run(stop)
            return ingest.counts


def source_of(connection: KafkaConnection, options: SourceOptions) -> Source:
    source = Source(
        options["topic"], read_options_of(only(Options, options)), parse_duration(options["lateness"] or "0")
    )
    require_source(connection, source.topic)
    return source


def require_readable(connection: KafkaConnection, source: Source) -> None:
    """Call it before a new run begins, so that a refusal leaves nothing behind. One record alone may just be bad."""
    sample_layout(connection, source.topic, source.options, patience=1)


def endless_history(bundles: list[Bundle], options: SourceOptions) -> History:
    """The bundles' history, under their rules as changed by the options."""
    first = bundles[0].history
    for bundle in bundles:
        if bundle.history.rules.protocol != "live":
            raise InputError(
                f"the bundle of {bundle.name} has the published protocol, which has no clock: train it live"
            )
        if (bundle.history.cut, bundle.history.log.digest) != (first.cut, first.log.digest):
            raise InputError(
                f"the bundles of {bundles[0].name} and {bundle.name} have different histories: "
                "give train the same log and cut for each"
            )
    models = name_models([NamedModel(bundle.name, bundle) for bundle in bundles])
    log = replace(first.log, item_table=choose_item_table(options["items"], first, first.log.item_ids))
    history = History(log, first.cut, rules_of(only(Options, options), models))
    return replace(history, rules=endless_rules(history, models))
