import json
import os
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from nextclick.errors import InputError
from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.models.named import name_models
from nextclick.streams.kafka.cluster import running_cluster
from nextclick.streams.kafka.deployment import Deployment
from nextclick.streams.kafka.local_broker import free_ports
from tests.streams.kafka.roles import embedded_predictions, predictions, produce_some
from tests.streams.support import eventually, metrics_at
from tests.support import NEXTCLICK, nextclick

PLUG_INS = """
import os, pathlib
from nextclick.recommenders.simple import SimpleRecommender

class Echo(SimpleRecommender):
    def score(self, session):
        if len(session) > 2:
            self.stumble()
        return {item: place for place, item in enumerate(session)}

    def stumble(self):
        pass

class DiesOnce(Echo):
    def stumble(self):
        if pathlib.Path("fuse").exists():
            pathlib.Path("fuse").unlink(missing_ok=True)
            os.kill(os.getpid(), 9)

class Raises(Echo):
    def stumble(self):
        raise KeyError("oops")
"""


def parents():
    """Each live process's parent."""
    found = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent = stat.read_text().rpartition(")")[2].split()[:2]
            if state != "Z":
                found[int(stat.parent.name)] = int(parent)
    return found


@contextmanager
def slow_replay(shop_csv, folder, kafka):
    """The process and its children, once lists are being made."""
    (port,), scratch = free_ports(1), folder / "scratch"
    scratch.mkdir()
    command = [
        *NEXTCLICK,
        "replay",
        shop_csv,
        "-m",
        "pop",
        "--speed=500x",
        f"--kafka={kafka}",
        f"--port={port}",
        "--out=run",
    ]
    with subprocess.Popen(command, cwd=folder, env=os.environ | {"TMPDIR": str(scratch)}) as process:
        try:
            eventually(lambda: metrics_at(port).get("nextclick_predictions_total"))
            yield process, {pid for pid, parent in parents().items() if parent == process.pid}
        finally:
            process.kill()


def test_a_plug_in_and_a_gru_give_the_embedded_rows_though_a_worker_dies(
    kafka_broker, shop_csv, split, tmp_path, monkeypatch
):
    (tmp_path / "kafka_plug_ins.py").write_text(PLUG_INS)
    (tmp_path / "fuse").touch()
    models = ["stan", "kafka_plug_ins:DiesOnce", "gru4rec:epochs=1"]
    arguments = [*(f"--model={model}" for model in models), "--kafka", kafka_broker, "--workers=2", "--threads=1"]
    done = nextclick("replay", shop_csv, *arguments, "--out=kafka", "--json", cwd=tmp_path)
    assert "starting it again" in done.stderr
    assert json.loads(done.stdout)["models"]["stan"]["queries"] == split.size
    assert json.loads(done.stdout)["models"][models[2]]["learned"]
    monkeypatch.syspath_prepend(tmp_path)
    ours, embedded = predictions(tmp_path / "kafka"), embedded_predictions(split, models, tmp_path / "embedded")
    assert ours.remove(model=models[2]).equals(embedded.remove(model=models[2]))
    assert (ours["rank"] == embedded["rank"]).filter(ours["model"] == models[2]).mean() >= 0.999


def test_a_models_error_in_a_worker_is_one_line(kafka_broker, shop_csv, tmp_path):
    (tmp_path / "mine.py").write_text(PLUG_INS)
    done = nextclick("replay", shop_csv, "-m", "mine:Raises", "--kafka", kafka_broker, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.splitlines()[-1].startswith("error: the model mine:Raises failed in recommend: KeyError")
    assert "again" not in done.stderr


def test_ctrl_c_leaves_a_partial_run_and_no_broker_worker_or_scratch_file(kafka_broker, shop_csv, tmp_path):
    with slow_replay(shop_csv, tmp_path, "local") as (process, children):
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    summary = json.loads((tmp_path / "run" / "summary.json").read_text())
    assert summary["partial"]
    assert summary["models"]["pop"]["predictions"] == len(predictions(tmp_path / "run")) > 0
    assert len(children) >= 2
    assert not children & parents().keys()
    assert not any((tmp_path / "scratch").iterdir())


def test_no_broker_worker_or_scratch_file_outlives_a_replay_that_is_killed(kafka_broker, shop_csv, tmp_path):
    with slow_replay(shop_csv, tmp_path, "local") as (process, children):
        assert any((tmp_path / "scratch").iterdir())
        process.kill()
    assert children
    eventually(lambda: not children & parents().keys(), seconds=20)
    assert not list((tmp_path / "scratch").iterdir())
    assert {path.name for path in tmp_path.iterdir()} <= {"scratch", "run"}


def refusal(split, kafka, **options):
    """It must come before any model is fitted."""
    resources = Resources(progress=lambda stage, fraction: "Fitting" in stage and pytest.fail(stage))
    with (
        pytest.raises(InputError) as error,
        running_cluster(split, name_models(["pop"]), resources, Deployment(kafka, **options), print),
    ):
        pass
    return str(error.value)


def test_what_cannot_work_is_refused_before_fitting(topics, kafka_broker, split, impatient):
    assert "does not answer" in refusal(split, kafka=f"127.0.0.1:{free_ports(1)[0]}")
    assert "only 1 broker" in refusal(split, kafka=kafka_broker, replication_factor=3)
    assert "--run takes" in refusal(split, kafka=kafka_broker, run="a b")
    assert "--workers is from 1" in refusal(split, kafka=kafka_broker, workers=0)
    assert "a broker of your own" in refusal(split, kafka="local", config=Path("client.properties"))
    produce_some(topics, split, 1)
    assert "already holds records" in refusal(split, kafka=kafka_broker, run=topics.name)


def test_a_missing_java_or_maven_is_named(kafka_broker, split, tmp_path, monkeypatch):
    java = shutil.which("java")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert "no java on the PATH" in refusal(split, kafka="local")
    (tmp_path / "java").symlink_to(java)
    assert "no mvn on the PATH" in refusal(split, kafka="local")
