import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest

from nextclick.errors import ModelError
from nextclick.jobs.caller import Caller
from nextclick.jobs.replay import replayed
from nextclick.recommenders.simple import SimpleRecommender
from nextclick.streams.kafka.client.connection import KafkaConnection
from nextclick.streams.kafka.local_broker import free_ports
from nextclick.streams.kafka.monitor.backlog import Backlog
from nextclick.streams.kafka.monitor.shard_health import ShardHealth
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from nextclick.streams.kafka.protocol.shards import Marks
from tests.simulator.reports.browser import watched
from tests.streams.kafka.roles import produce_some
from tests.streams.kafka.test_cluster import parents
from tests.streams.monitoring.pages import port_of, started, tiles, wait_for_status, wait_for_text
from tests.streams.support import eventually, metrics_at


def worker_of(process, shard):
    children = [pid for pid, parent in parents().items() if parent == process.pid]
    (worker,) = (pid for pid in children if f"--shard={shard}" in Path(f"/proc/{pid}/cmdline").read_text())
    return worker


def test_the_page_names_a_worker_that_is_down_and_keeps_a_note(browser, kafka_broker, shop_csv, tmp_path):
    arguments = ["replay", shop_csv, "-m", "pop", "--speed=300x", "--port=0", "--out", tmp_path / "run"]
    with started(*arguments, "--kafka", kafka_broker, "--workers=2") as (process, url), watched(browser, url) as page:
        wait_for_status(page, "running")
        os.kill(worker := worker_of(process, 1), signal.SIGSTOP)
        try:
            wait_for_text(page, "#alarms", "Nothing from shard 1 of 2")
            assert page.inner_text("#status") == "Something is wrong"
            assert "shard 0" not in page.inner_text("#alarms")
            assert not tiles(page)["Lag"].endswith("ms")
            assert metrics_at(port_of(url))["nextclick_lag_seconds"] > 5
        finally:
            os.kill(worker, signal.SIGKILL)
        wait_for_text(page, "#notes", "The worker for shard 1 of 2 died")
        wait_for_text(page, "#notes", "a fault ended. Nothing from shard 1 of 2")
        wait_for_status(page, "running")
        assert page.inner_text("#alarms") == ""

        os.kill(worker_of(process, 1), signal.SIGSTOP)
        eventually(lambda: metrics_at(port_of(url))["nextclick_shard_behind_clicks"] > 10)
        process.send_signal(signal.SIGINT)
        wait_for_status(page, "stopped")
        process.communicate()
        summary = json.loads((tmp_path / "run" / "summary.json").read_text())
        answered = summary["models"]["pop"]["queries"]
        assert f"PARTIAL: stopped after {answered:,} of" in page.inner_text("#notes")
        assert f"{answered:,} of {summary['planned_clicks']:,} clicks" in page.inner_text("#tiles")


def test_a_broker_that_does_not_answer_is_named_rather_than_the_shards(kafka_broker, run_name, split, monkeypatch):
    topics = RunTopics(KafkaConnection(kafka_broker), run_name)
    produce_some(topics, split, 1)
    header = topics.header()
    monkeypatch.setattr("nextclick.streams.kafka.monitor.shard_health._BROKER_SILENCE_SECONDS", 0.1)
    gone = RunTopics(KafkaConnection(address := f"127.0.0.1:{free_ports(1)[0]}"), run_name)
    marks = Marks(header.start)
    with Backlog(gone.clicks, gone.clicks_decoder(header), marks) as backlog:
        health = ShardHealth(header, marks, backlog)
        (fault,) = eventually(health.faults)
        assert health.lag() > 0.1
    assert fault.sentence.startswith(f"Kafka at {address} has not answered for")


class Troubled(SimpleRecommender):
    """Hangs in fitting and then in a list, each time until it is let go, and then raises."""

    may_fit = Event()
    may_raise = Event()

    def fit(self, known, context):
        context.progress("epoch 3", 0.25)
        self.may_fit.wait(120)
        super().fit(known, context)

    def score(self, session):
        if len(session) > 6:
            self.may_raise.wait(120)
            raise KeyError("oops")
        return {}


def test_the_page_shows_fitting_then_a_model_that_hangs_then_its_error(browser, shop_csv, monkeypatch):
    monkeypatch.setattr("nextclick.streams.monitoring.probes._LEAST_PATIENCE", 0.5)
    (port,), announced = free_ports(1), []

    def replay():
        options = {"port": port, "speed": "1000000x"}
        with replayed(shop_csv, {"mine": Troubled()}, options, Caller(announce=announced.append)):
            pass

    with ThreadPoolExecutor(1) as pool:
        replaying = pool.submit(replay)
        try:
            eventually(lambda: any("Dashboard" in line for line in announced) or replaying.done())
            with watched(browser, f"http://127.0.0.1:{port}") as page:
                wait_for_text(page, "#stage", "Fitting mine: epoch 3")
                assert page.locator("#progress").evaluate("bar => bar.value") == 0.25
                assert not page.is_visible("#leaderboard")
                assert page.inner_text("h1") == "Replay of clicks.csv"

                Troubled.may_fit.set()
                wait_for_text(page, "#alarms", "a model hangs")
                assert metrics_at(port)["nextclick_lag_seconds"] > 0.5

                Troubled.may_raise.set()
                wait_for_status(page, "failed")
                assert "The cause: the model mine failed in recommend: KeyError" in page.inner_text("#alarms")
        finally:
            Troubled.may_fit.set()
            Troubled.may_raise.set()
        with pytest.raises(ModelError):
            replaying.result()
