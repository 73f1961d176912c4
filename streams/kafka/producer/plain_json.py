"""Replays a log into a topic of the user's, one JSON event per record."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import msgspec

from nextclick.errors import InputError
from nextclick.simulator.events.rows import EventRow, rows_of
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Split
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.reader import Source, read_log
from nextclick.simulator.replaying.options import Options, load_split, period_of, read_options_of, rules_of
from nextclick.streams.kafka.client.connection import KafkaConnection, abandon, require_topic_name

_FORMAT_HEADER = [("nextclick-format", b"1")]
_CLICKS_IN_FLIGHT = 2048
_TEST_PERIOD_OPTIONS = {"test", "cut", "test_days", "protocol", "min_item_support"}
_CLICK_OPTIONS = {*ReadOptions.__struct_fields__, *_TEST_PERIOD_OPTIONS, "until", "gap", "max_session_clicks"}


def clicks_to_export(source: Source, options: Options) -> Split:
    """The whole log, or its test period if the options name one."""
    _refuse_idle_options(options)
    if any(options.get(name) is not None for name in _TEST_PERIOD_OPTIONS):
        split = load_split(source, options)
    else:
        log = read_log(source, read_options_of(options), gap=rules_of(options).gap)
        until = period_of(options).until
        split = Split(log if until is None else log.head(log.index_at(until)), 0, int(log.times[0]), Rules())
    if not split.size:
        raise InputError("no click is left to produce")
    return split


def _refuse_idle_options(options: Options) -> None:
    given = {name for name, value in options.items() if value is not None}
    if "gap" in given and not (options.get("collapse_repeats") or "max_session_clicks" in given):
        raise InputError("with --format json, --gap needs --collapse-repeats or --max-session-clicks: it cuts no ids")
    if "max_session_clicks" in given and not given & _TEST_PERIOD_OPTIONS:
        raise InputError("--max-session-clicks applies to a test period: give --cut, --test or --test-days")
    if idle := given - _CLICK_OPTIONS:
        flags = ", ".join("-k" if name == "k" else "--" + name.replace("_", "-") for name in sorted(idle))
        raise InputError(f"--format json sends only clicks, with no rules for models or lists: leave out {flags}")


def prepare_topic(
    connection: KafkaConnection, topic: str, partitions: int | None, replication_factor: int | None
) -> None:
    require_topic_name(topic, "--topic")
    run, _, role = topic.rpartition(".")
    if role in ("clicks", "results") and all(connection.partitions_of(f"{run}.{end}") for end in ("clicks", "results")):
        raise InputError(f"the topic {topic} belongs to the run {run}: give --topic another name")
    connection.create_topic(topic, partitions, replication_factor)
    replicas = connection.replicas_of(topic)
    if partitions not in (None, len(replicas)):
        raise InputError(f"the topic {topic} exists, with {len(replicas)} partitions: leave out --partitions")
    if replication_factor not in (None, *replicas):
        raise InputError(f"the topic {topic} exists, with another replication factor: leave out --replication-factor")


def produce_json(
    connection: KafkaConnection,
    topic: str,
    split: Split,
    speed: float,
    laps: int | None,
    progress: Callable[[str, float], None],
) -> int:
    """Returns how many clicks the broker took. Without `laps` it goes on until Ctrl-C.

    The default partitioner hashes the key as Java's does, and idempotence keeps a session in order through retries.
    """
    producer = connection.producer(enable_idempotence=True, batch_size=1 << 17)
    sent = 0
    try:
        with connection.explained():
            for rows in _laps(split, speed, laps):
                receipts = [_send(producer, topic, row) for row in rows]
                for receipt in receipts:
                    receipt.get()
                sent += sum(row.is_click for row in rows)
                progress(f"Producing: {sent:,} clicks", sent % split.size / split.size)
    finally:
        abandon(producer)
    return sent


def _laps(split: Split, speed: float, laps: int | None) -> Iterator[list[EventRow]]:
    """A later lap carries on in time, under session ids of its own."""
    ids = split.log.item_ids.to_list()
    length = int(split.log.times[-1] - split.log.times[split.first_seq]) + 1
    for lap in count() if laps is None else range(laps):
        suffix = f"~{lap + 1}" if lap else ""
        for events, _ in batches(split, speed, size=_CLICKS_IN_FLIGHT):
            sessions = [session + suffix for session in events.sessions]
            yield rows_of(events._replace(sessions=sessions, times=events.times + lap * length), ids)


def _send(producer: Any, topic: str, row: EventRow) -> Any:
    return producer.send(topic, msgspec.json.encode(row), key=str(row.session).encode(), headers=_FORMAT_HEADER)
