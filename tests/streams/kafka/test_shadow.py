import re
import sys
from pathlib import Path

import polars as pl
import pytest
from kafka import TopicPartition

from nextclick.errors import InputError
from nextclick.jobs.shadow import shadow_topic
from nextclick.simulator.endless.folder import StateFolder
from nextclick.simulator.events.rows import rows_of
from nextclick.simulator.models.named import name_models
from nextclick.simulator.reading.items.reader import read_item_table
from nextclick.simulator.replaying.embedded import evaluate
from nextclick.simulator.replaying.items import with_item_table
from nextclick.streams.children import Child
from nextclick.streams.kafka.local_broker import free_ports
from tests.streams.kafka.roles import send
from tests.streams.support import ONE_THREAD, eventually, metrics_at

DOCKER = Path(__file__).parents[3] / "docker"


def shadow(topics, bundles, folder, port):
    options = {"kafka": topics.connection.servers, "topic": f"{topics.name}-shop", "run": topics.name, "port": port}
    options["items"] = folder / "items.csv"
    arguments = [f"--{name}={value}" for name, value in options.items()]
    command = [sys.executable, "-m", "nextclick", "shadow", *bundles, *arguments, "--lateness=0.2s", "-k", "20"]
    return Child(command, folder / "log", cwd=folder)


def wait_for(child, port, **counts):
    def has_them():
        assert child.wait(0) is None, child.last_lines()
        metrics = metrics_at(port)
        return all(metrics.get(f"nextclick_{name}_total") == count for name, count in counts.items()) and metrics

    return eventually(has_them, seconds=240)


def test_a_topic_gives_the_replays_figures_through_bad_records_a_restart_and_retention(
    topics, split, bundles, tmp_path
):
    item_ids = split.log.item_ids.to_list()
    pl.DataFrame({"item": item_ids[::3], "available": False}).write_csv(tmp_path / "items.csv")
    split = with_item_table(split, read_item_table(tmp_path / "items.csv", item_ids))
    rows = rows_of(split.events(split.first_seq, len(split.log)), item_ids)
    half = len(rows) // 2
    topic = f"{topics.name}-shop"
    topics.connection.create_topic(topic, 6, None)
    too_old = {"session": "old", "item": item_ids[0], "time": split.cut - 1}
    send(topics.connection, topic, [too_old, b"not JSON", *rows[:half]])
    (port,) = free_ports(1)
    child = shadow(topics, bundles, tmp_path, port)
    try:
        wait_for(child, port, queries=half, ingest_records=half + 2)
        child.terminate()
        assert child.wait() == 0, child.last_lines()

        # Each role's snapshot is now past every click. The monitor has not read the other roles' last words.
        starts = {TopicPartition(topics.clicks.name, 0): -1, TopicPartition(topics.results.name, 0): 2}
        with topics.connection.admin() as admin:
            admin.delete_records(starts)
        next_century = {"session": "wrong", "item": item_ids[0], "time": 4 * 10**12}
        send(topics.connection, topic, [*rows[half:], next_century])
        child = shadow(topics, bundles, tmp_path, port)
        metrics = wait_for(child, port, queries=len(rows) + 1, ingest_records=len(rows) + 3)
    finally:
        child.kill()

    summary = evaluate(split, name_models(["stan"]), ONE_THREAD, tmp_path / "replay")
    replayed = summary.models["stan"]
    assert metrics["nextclick_unavailable_targets_total"] == summary.unavailable_targets > 0
    assert metrics["nextclick_predictions_total"] == replayed.predictions
    assert metrics["nextclick_hits_total"] == pytest.approx(replayed.hr * replayed.predictions, abs=1)
    assert [metrics[f"nextclick_ingest_{name}_total"] for name in ("unreadable", "skipped", "late")] == [1, 1, 1]
    assert metrics["nextclick_event_time_seconds"] == rows[-1].time / 1000
    watchers = (DOCKER / "grafana/dashboards/shadow.json").read_text() + (DOCKER / "prometheus/alerts.yml").read_text()
    assert set(re.findall(r"nextclick_\w+", watchers)) <= metrics.keys()


def test_bad_input_is_refused_and_leaves_nothing(topics, split, bundles, tmp_path):
    topic = f"{topics.name}-shop"
    state = tmp_path / "state"

    def refused(cause, state=state):
        options = {"kafka": topics.connection.servers, "topic": topic, "run": topics.name, "state": state, "port": 0}
        with pytest.raises(InputError, match=cause):
            shadow_topic(bundles, options)
        assert not topics.connection.partitions_of(topics.clicks.name)

    refused("has no topic")
    topics.connection.create_topic(topic, 2, None)
    send(topics.connection, topic, [{"who": 1, "what": 2, "when": split.cut}] * 2)
    refused("pass --session-col and --item-col")
    assert not state.exists()
    send(topics.connection, topic, [{"session": 1, "item": 2, "time": split.cut}])
    with StateFolder(state, "shadow", "the digest of another log"):
        refused("in use")
    refused("another log")
    refused("cannot go without state", "none")
