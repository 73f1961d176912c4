"""A limit on the size of files stands for a full disk."""

import json
import resource
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from io import StringIO

import pytest

from nextclick.cli.program import run_command
from nextclick.simulator.runs import predictions
from nextclick.simulator.stored import WriteError
from tests.support import nextclick


@contextmanager
def files_of_at_most(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def run(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["nextclick", *map(str, arguments)])
    with redirect_stderr(StringIO()):  # pytest keeps it in a file
        return run_command()


@pytest.fixture(scope="module")
def commands(shop_csv, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    assert nextclick("replay", shop_csv, "-m", "pop", "--out", folder).returncode == 0
    return {
        "replay": ["replay", shop_csv, "-m", "pop"],
        "train": ["train", shop_csv, "-m", "pop"],
        "report": ["report", folder],
        "staleness": ["staleness", shop_csv, "-m", "pop", "--ages", "0", "--max-loss", "90%"],
    }


@pytest.mark.parametrize(
    ("command", "out", "size", "failing"),
    [
        ("replay", "out", 0, "out/predictions.parquet"),
        ("replay", "out", 1 << 20, "out/report.html"),
        ("train", "out", 1000, "out/clicks.parquet"),
        ("report", "out", 1 << 20, "out/report.html"),
        ("report", "out.csv", 100, "out.csv"),
        ("report", "out.md", 100, "out.md"),
        ("staleness", "out", 1 << 20, "out/staleness.html"),
    ],
)
def test_the_table_is_printed_nothing_is_left_and_the_retry_works(
    commands, tmp_path, monkeypatch, command, out, size, failing
):
    arguments = [*commands[command], "--out", tmp_path / out]
    with redirect_stdout(StringIO()) as printed, pytest.raises(WriteError) as failure, files_of_at_most(size):
        run(monkeypatch, *arguments)
    assert str(failure.value).startswith(f"cannot write {tmp_path / failing}: ")
    assert "File too large" in str(failure.value)
    assert ("MRR@20" in printed.getvalue()) == (command != "train")
    assert str(tmp_path) not in printed.getvalue()
    assert not list(tmp_path.iterdir())
    assert not run(monkeypatch, *arguments)
    assert (tmp_path / failing).is_file()


def test_a_replay_goes_on_to_its_end_when_the_disk_fills_on_the_way(commands, tmp_path, monkeypatch):
    monkeypatch.setattr(predictions, "_ROWS_HELD", 10)
    with redirect_stdout(StringIO()) as printed, pytest.raises(WriteError), files_of_at_most(0):
        run(monkeypatch, *commands["replay"], "--out", tmp_path, "--json")
    summary, whole = json.loads(printed.getvalue()), json.loads((commands["report"][1] / "summary.json").read_text())
    assert (summary["partial"], summary["models"]["pop"]["mrr"]) == (False, whole["models"]["pop"]["mrr"])
    assert not list(tmp_path.iterdir())


def test_the_program_ends_with_one_line(commands, tmp_path):
    with files_of_at_most(1 << 20):  # which the child inherits
        done = nextclick(*commands["replay"], "--out", "out", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1] == "error: cannot write out/report.html: File too large"
    assert "Traceback" not in done.stderr
    assert "Leaderboard" in done.stdout
