from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from threading import Event
from types import SimpleNamespace

import pytest
from kafka import TopicPartition

from nextclick.errors import InputError
from nextclick.jobs.ingest import endless_history
from nextclick.simulator.endless.snapshots import SNAPSHOT_FILE
from nextclick.simulator.events.rows import EventRow, rows_of
from nextclick.simulator.models.named import name_models
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.replaying.embedded import open_run, replay_whole
from nextclick.simulator.replaying.options import load_split
from nextclick.streams.journal.numbering import UnnumberedFeed
from nextclick.streams.kafka.ingest.ingest import Ingest, Source, begin_run
from nextclick.streams.kafka.ingest.source import due_times
from nextclick.streams.kafka.monitor.endless import EndlessMonitor
from nextclick.streams.kafka.protocol.shards import Shard
from nextclick.streams.kafka.run_state import claim_folder, join_run
from nextclick.streams.kafka.worker.admission import load_bundles
from nextclick.streams.kafka.worker.endless import EndlessWorker
from tests.outcomes import counted_outcomes, with_outcomes
from tests.streams.kafka.roles import send, train
from tests.streams.support import ONE_THREAD, eventually


@pytest.fixture
def topic(topics):
    topics.connection.create_topic(f"{topics.name}-shop", 1, None)
    return f"{topics.name}-shop"


@contextmanager
def running(work):
    """Gives a function that waits for a condition, and raises whatever ends the work."""
    stop = Event()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work, stop)
        try:
            yield lambda condition: eventually(lambda: (future.done() and future.result()) or condition())
        finally:
            stop.set()


@contextmanager
def ingesting(topics, topic, bundles, folder, **options):
    history = endless_history(load_bundles(bundles), {"items": None, **options})
    held = claim_folder(topics, "ingest", history.log.digest, folder)
    with (
        begin_run(topics, held, history, topic, None) as state,
        closing(Ingest(topics, state, history, Source(topic, ReadOptions(), 0), print)) as ingest,
        running(ingest.run) as wait_until,
    ):
        yield ingest, wait_until


def sessions_in(topics):
    header = topics.header()
    with closing(UnnumberedFeed(topics.clicks, topics.clicks_decoder(header), header.first_bookmark)) as feed:
        return "".join(
            session for batch in feed.batches_before(topics.clicks.end()) for session in batch.events.sessions
        )


def clicks(split, sessions, item="new"):
    return [EventRow(session, item, split.cut) for session in sessions]


def test_a_second_ingest_takes_over_and_the_first_leaves(topics, topic, split, bundles, tmp_path):
    send(topics.connection, topic, clicks(split, "ab"))
    with ingesting(topics, topic, bundles, tmp_path / "first") as (first, wait_for_first):
        wait_for_first(lambda: first.counts.records == 2)
        with ingesting(topics, topic, bundles, tmp_path / "second") as (second, wait_for_second):
            send(topics.connection, topic, clicks(split, "cd"))
            wait_for_second(lambda: second.counts.records == 4)
            with pytest.raises(InputError, match="another ingest has taken over"):
                wait_for_first(lambda: False)
    assert sessions_in(topics) == "abcd"


def test_a_restart_counts_what_retention_took_and_remembers_each_last_click(topics, topic, split, bundles, tmp_path):
    send(topics.connection, topic, clicks(split, "aba"))
    with ingesting(topics, topic, bundles, tmp_path / "state", collapse_repeats=True) as (ingest, wait_until):
        wait_until(lambda: ingest.counts.records == 3)
    send(topics.connection, topic, clicks(split, "xybc"))
    with topics.connection.admin() as admin:
        admin.delete_records({TopicPartition(topic, 0): 5})
    with ingesting(topics, topic, bundles, tmp_path / "state", collapse_repeats=True) as (ingest, wait_until):
        wait_until(lambda: ingest.counts.records == 5)
    assert (sessions_in(topics), ingest.counts.lost, ingest.counts.skipped) == ("abc", 2, 2)


def test_a_clicks_latency_counts_from_its_records_timestamp_as_far_back_as_the_linger():
    records = [SimpleNamespace(timestamp=timestamp) for timestamp in (-1, 5_000, 99_950, 170_000)]
    assert due_times(records, now=100) == pytest.approx([99.8, 99.8, 99.95, 100])


def test_its_snapshot_does_not_grow_with_the_items(topics, topic, split, bundles, tmp_path):
    sizes = []
    for first, end in [(0, 300), (300, 1300)]:
        send(topics.connection, topic, [EventRow("s", f"new {number}", split.cut) for number in range(first, end)])
        with ingesting(topics, topic, bundles, tmp_path / "state") as (ingest, wait_until):
            wait_until(lambda ingest=ingest, end=end: ingest.counts.records == end)
        sizes.append((tmp_path / "state" / SNAPSHOT_FILE).stat().st_size)
    assert sizes[1] == pytest.approx(sizes[0], abs=16)


def test_carts_and_purchases_count_as_in_a_replay(topics, topic, shop, tmp_path):
    split = load_split(with_outcomes(shop), {})
    bundles = train(split, tmp_path, "sr")
    rows = rows_of(split.events(split.first_seq, len(split.log)), split.log.item_ids.to_list())
    send(topics.connection, topic, rows)
    replay = open_run(split, name_models(["sr"]), None)
    replay_whole(replay, split, name_models(["sr"]), ONE_THREAD)
    expected = counted_outcomes(replay.scoreboard.standings().scores["sr"])

    with ExitStack() as stack:
        stack.enter_context(ingesting(topics, topic, bundles, tmp_path / "ingest"))
        state = stack.enter_context(join_run(topics, "worker", "worker", tmp_path / "worker", print))
        stack.enter_context(running(EndlessWorker(topics, state, bundles, Shard(0, 1), ONE_THREAD).run))
        state = stack.enter_context(join_run(topics, "monitor", "monitor", tmp_path / "monitor", print))
        monitor = EndlessMonitor(topics, state, None)
        wait_until = stack.enter_context(running(monitor.watch))

        def found():
            return counted_outcomes(monitor.totals.scoreboard.standings().scores["sr"])

        wait_until(lambda: [its[0] for its in found().values()] == [its[0] for its in expected.values()])
    assert found() == {name: pytest.approx(figures) for name, figures in expected.items()}
    assert expected.keys() == {"cart", "purchase", "revenue"}
