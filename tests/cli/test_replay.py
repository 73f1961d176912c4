import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from functools import partial
from importlib.metadata import version

import polars as pl
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support import NEXTCLICK, nextclick


def test_json_is_the_run_folders_summary_and_agrees_with_its_predictions(shop_csv, tmp_path):
    done = nextclick("replay", shop_csv, "-m", "stan:k=50", "-m", "pop", "-k", 5, "--json", cwd=tmp_path)
    (folder,) = (tmp_path / "runs").iterdir()
    summary = json.loads(done.stdout)
    assert summary == json.loads((folder / "summary.json").read_text())
    assert (summary["k"], summary["protocol"], summary["partial"]) == (5, "live", False)
    ranks = pl.read_parquet(folder / "predictions.parquet").filter(model="stan:k=50")["rank"]
    assert summary["models"]["stan:k=50"]["hr"] == pytest.approx((ranks > 0).mean())


def test_a_trained_bundle_replays_and_the_table_names_the_policy(shop_csv, tmp_path):
    assert nextclick("train", shop_csv, "-m", "sr", "--out", "[b]undle", cwd=tmp_path).returncode == 0
    done = nextclick("replay", shop_csv, "-m", "[b]undle", "--exclude", "seen", "--collapse-repeats", cwd=tmp_path)
    assert "fitted on other clicks" in done.stderr
    done = nextclick("replay", shop_csv, "-m", "[b]undle", "--exclude", "seen", cwd=tmp_path)
    assert "[b]undle" in done.stdout
    assert "seen items excluded" in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.csv -m pop", "missing.csv"),
        ("LOG -m pop --item-col sku", "sku"),
        ("LOG -m stun", "stun"),
        ("LOG -m stan:kk=1", "kk"),
        ("LOG -m pop -m pop", "given twice"),
        ("LOG -m pop --cut 2999-01-01", "test period is empty"),
        ("LOG -m pop --cut yesterday", "ISO 8601"),
        ("LOG -m pop --gap 5", "not a duration"),
        ("LOG -m pop --port BUSY", "in use"),
        ("LOG -m pop --out taken", "another run"),
        ("LOG -m pop --workers 2", "needs --kafka"),
        ("LOG -m pop --sped 2x", "--sped"),
        ("LOG -m pop -k 5 -k 10", "-k takes one value"),
        ("LOG", "--model"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(shop_csv, tmp_path, arguments, cause):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken" / "summary.json").write_text("{}")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        values = {"LOG": shop_csv, "BUSY": busy.getsockname()[1]}
        done = nextclick("replay", *(values.get(word, word) for word in arguments.split()), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    (line,) = done.stderr.splitlines()
    assert cause in line
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["summary.json", "taken"]


def scrape_until(process, condition):
    url = next(word for line in process.stderr for word in line.split() if word.endswith("/metrics"))
    for _ in range(2400):
        try:
            with urllib.request.urlopen(url) as response:
                families = text_string_to_metric_families(response.read().decode())
            samples = {sample.name: sample.value for family in families for sample in family.samples}
            if condition(samples):
                return samples
        except urllib.error.HTTPError:
            pass  # not ready
        time.sleep(0.05)
    raise AssertionError("the metrics never got there")


def start(*arguments, stdout=subprocess.PIPE):
    command = [*NEXTCLICK, "replay", *map(str, arguments), "--port", "0", "--json"]
    hear_hangups = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)  # the tests may be under nohup
    return subprocess.Popen(command, stdout=stdout, stderr=subprocess.PIPE, text=True, preexec_fn=hear_hangups)


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_a_valid_run_marked_partial(shop_csv, tmp_path, interrupt):
    with start(shop_csv, "-m", "stan", "--speed", "500x", "--out", tmp_path) as process:
        try:
            scrape_until(process, lambda samples: samples["nextclick_predictions_total"] > 0)
        finally:
            process.send_signal(interrupt)
        summary = json.loads(process.communicate()[0])
    assert process.returncode == 130
    assert summary["partial"]
    assert 0 < summary["models"]["stan"]["predictions"] == len(pl.read_parquet(tmp_path / "predictions.parquet"))


def test_a_terminal_that_closes_stops_the_run_as_ctrl_c_does(shop_csv, tmp_path):
    window, terminal = os.openpty()
    with start(shop_csv, "-m", "pop", "--speed", "500x", "--out", tmp_path, stdout=terminal) as process:
        try:
            scrape_until(process, lambda samples: samples["nextclick_predictions_total"] > 0)
        finally:
            os.close(terminal)
            os.close(window)
            process.send_signal(signal.SIGHUP)
        process.communicate()
    assert process.returncode == 130
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["partial"]
    assert summary["models"]["pop"]["predictions"] > 0


def test_lingering_metrics_give_the_summarys_figures(shop_csv, tmp_path):
    with start(shop_csv, "-m", "stan", "--linger", "5m", "--out", tmp_path) as process:
        try:
            summary = json.loads("".join(iter(process.stdout.readline, "}\n")) + "}")
            samples = scrape_until(process, lambda samples: True)
        finally:
            process.terminate()
    stan, graded = summary["models"]["stan"], samples["nextclick_predictions_total"]
    assert (graded, samples["nextclick_latency_seconds_count"]) == (stan["predictions"], stan["queries"])
    sums = [samples[f"nextclick_{name}_total"] for name in ("hits", "reciprocal_rank", "ndcg")]
    assert [total / graded for total in sums] == pytest.approx([stan["hr"], stan["mrr"], stan["ndcg"]])
    assert (samples["nextclick_coverage_ratio"], samples["nextclick_popularity_ratio"]) == (
        stan["coverage"],
        stan["popularity"],
    )


def imported_by(*arguments, cwd):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "nextclick", *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
    )
    assert done.returncode == 0, done.stderr
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_and_knn_runs_import_only_what_they_need(shop_csv, tmp_path):
    assert not imported_by("--help", cwd=tmp_path) & {"numpy", "polars", "numba", "torch", "faust"}
    imported = imported_by("replay", shop_csv, "-m", "stan", cwd=tmp_path)
    assert "numba" in imported
    assert not imported & {"torch", "faust", "kafka", "aiohttp", "optuna", "rich.progress"}


def test_the_version_is_that_of_the_installed_package():
    assert nextclick("--version").stdout == f"nextclick {version('nextclick')}\n"
