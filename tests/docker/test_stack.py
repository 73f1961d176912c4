"""The compose file's services, as plain processes: there is no Docker engine in the tests."""

import json
import math
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlencode

import pytest

from nextclick.streams.children import Child
from nextclick.streams.kafka.local_broker import free_ports
from tests.kafka_fixtures import require_program
from tests.streams.support import eventually, metrics_at, text_at

DOCKER = Path(__file__).parents[2] / "docker"


def output_of(program, *arguments, **options):
    require_program(program)
    done = subprocess.run([program, *arguments], capture_output=True, text=True, timeout=60, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def services(**variables):
    environment = {"PATH": os.environ["PATH"], **variables}
    return json.loads(output_of("docker-compose", "config", "--format=json", cwd=DOCKER, env=environment))["services"]


def test_the_compose_file_validates_with_real_paths_health_checks_and_ports_on_loopback():
    for name, service in services(COMPOSE_PROFILES="shadow").items():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        assert all(Path(volume["source"]).is_dir() for volume in service["volumes"] if volume["type"] == "bind")
        assert "image" in service or Path(service["build"]["context"], service["build"]["dockerfile"]).is_file()
        assert "healthcheck" in service or name in ("train", "producer", "shop")  # these end by themselves


def test_promtool_accepts_the_configuration_and_the_alerts_fire_when_they_should():
    assert "9 rules found" in output_of("promtool", "check", "config", DOCKER / "prometheus" / "prometheus.yml")
    assert "SUCCESS" in output_of("promtool", "test", "rules", Path(__file__).with_name("alerts_cases.yml"))


class Stack:
    """Only addresses, paths and the scrape interval differ from the containers'."""

    def __init__(self, folder, broker, exits, **variables):
        self.monitor_port, self._prometheus_port = free_ports(2)
        self._services, self._folder, self._exits = services(**variables), folder, exits
        self._places = {
            "kafka:9092": broker,
            "0.0.0.0": "127.0.0.1",
            "monitor:": "127.0.0.1:",
            "9464": str(self.monitor_port),
            "=/etc/prometheus": "=prometheus",
            "=/prometheus": "=series",
            "scrape_interval: 5s": "scrape_interval: 500ms",
            "$$": "$",
        }

    def start(self, name, **variables):
        self._services[name]["environment"] |= variables
        return self._start(name, self._services[name]["command"])

    def start_prometheus(self):
        require_program("prometheus")
        settings = shutil.copytree(DOCKER / "prometheus", self._folder / "prometheus") / "prometheus.yml"
        settings.write_text(self._here(settings.read_text()))
        address = f"--web.listen-address=127.0.0.1:{self._prometheus_port}"
        self._start("prometheus", ["prometheus", *self._services["prometheus"]["command"], address])

    def is_healthy(self, name):
        return self._start(name, self._services[name]["healthcheck"]["test"][1:], "-health").wait() == 0

    def query(self, expression):
        """Its finite values, by model."""
        text = text_at(f"http://127.0.0.1:{self._prometheus_port}/api/v1/query?{urlencode({'query': expression})}")
        values = {
            row["metric"].get("model"): float(row["value"][1]) for row in text and json.loads(text)["data"]["result"]
        }
        return {model: value for model, value in values.items() if math.isfinite(value)}

    def _start(self, name, command, suffix=""):
        variables = {key: self._here(value) for key, value in self._services[name].get("environment", {}).items()}
        environment = os.environ | variables | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        child = Child(list(map(self._here, command)), self._folder / f"{name}{suffix}.log", self._folder, environment)
        self._exits.callback(child.kill)
        return child

    def _here(self, text):
        return re.sub("|".join(map(re.escape, self._places)), lambda match: self._places[match[0]], text)


def test_the_services_run_and_prometheus_feeds_every_panel_and_agrees_with_the_summary(
    kafka_broker, run_name, tmp_path
):
    dashboard = json.loads((DOCKER / "grafana" / "dashboards" / "nextclick.json").read_text())
    window = dashboard["templating"]["list"][0]["current"]["value"]
    queries = [
        target["expr"].replace("$window", window) for panel in dashboard["panels"] for target in panel["targets"]
    ]
    with ExitStack() as exits:
        stack = Stack(
            tmp_path, kafka_broker, exits, RUN=run_name, MODELS="stan pop", SPEED="300x", DOMAIN="board.example"
        )
        stack.start_prometheus()
        train = stack.start("train")
        assert train.wait() == 0, train.last_lines()
        monitor, producer, first = map(stack.start, ["monitor", "producer", "worker-0"])
        eventually(lambda: metrics_at(stack.monitor_port))
        assert [stack.is_healthy(name) for name in ("monitor", "worker-0", "worker-1")] == [True, True, False]
        for path in ("/", "/metrics"):
            url = f"http://127.0.0.1:{stack.monitor_port}{path}"
            served = [bool(text_at(url, Host=host)) for host in ("monitor:9464", "board.example", "other.example")]
            assert served == [True, True, False]
        second = stack.start("worker-1")

        eventually(lambda: stack.is_healthy("worker-1"))
        eventually(lambda: all(map(stack.query, queries)))
        output_of("promtool", "check", "metrics", input=text_at(f"http://127.0.0.1:{stack.monitor_port}/metrics"))
        assert stack.query("nextclick_run_complete") == {None: 0}

        producer.kill()
        assert [child.wait(120) for child in (stack.start("producer", SPEED="max"), first, second)] == [0, 0, 0]
        summary = tmp_path / run_name / "results" / "summary.json"
        eventually(lambda: summary.exists() and stack.query("nextclick_run_complete == 1"))
        assert monitor.wait(0) is None
        models = json.loads(summary.read_text())["models"]
        for metric, counter in [("hr", "hits"), ("mrr", "reciprocal_rank"), ("ndcg", "ndcg")]:
            computed = stack.query(f"nextclick_{counter}_total / nextclick_predictions_total")
            assert computed == pytest.approx({name: model[metric] for name, model in models.items()}, abs=1e-12)
