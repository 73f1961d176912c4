"""What each command costs as a whole process, through the command line, Python, Kafka and HTTP."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

NEXTCLICK = [sys.executable, "-m", "nextclick"]
HEADING = f"{'command':<34}{'wall s':>8}{'CPU s':>8}{'peak MiB':>10}"
MODEL = "vsknn"
_GENERATOR_BEHIND = 3
_TRIVIAL_KERNEL = """import numba, polars
@numba.njit(cache=True)
def one(): return 1
one()
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mib: float
    output: str


def cost_of(command: Sequence[object], folder: str) -> Cost:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode not in (0, _GENERATOR_BEHIND):
            raise RuntimeError(f"{command} ended with {process.returncode}: {errors.read()}")
        return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read())


def command_costs(log: Path, kafka: bool) -> Iterator[str]:
    """Rows under HEADING. `replay --kafka` runs produce, worker and monitor, and `stress` runs serve."""
    commands = {
        "inspect": ["inspect", log],
        "train": ["train", log, "-m", MODEL, "--out", "bundle"],
        "replay": ["replay", log, "-m", MODEL, "--out", "run"],
        "report": ["report", "run"],
        "tune, 3 trials": ["tune", log, "-m", f"{MODEL}:k=300,sample_size=1500", "--trials", 3],
        "staleness, 2 ages": ["staleness", log, "-m", MODEL, "--ages", "0,1d"],
        "reproduce slides-1, 2 models": ["reproduce", "slides-1", log, "--dataset=rsc15", "-m", "pop", "-m", "spop"],
        "stress, 1,000/s for 3 s (HTTP)": ["stress", log, "-m", MODEL, "--rate=1000", "--duration=3s", "--json"],
    }
    if kafka:
        commands["replay (Kafka, local broker)"] = ["replay", log, "-m", MODEL, "--kafka", "local"]
    lines = {name: [*NEXTCLICK, *arguments] for name, arguments in commands.items()}
    lines["replay (Python)"] = [sys.executable, "-c", f"import nextclick; nextclick.replay({str(log)!r}, {MODEL!r})"]
    with tempfile.TemporaryDirectory() as folder:
        for name, line in lines.items():
            cost = cost_of(line, folder)
            latency = json.loads(cost.output)["latency_ms"] if "--json" in line else None
            remark = f"   p50 {latency['p50']:.1f} ms, p99 {latency['p99']:.1f} ms" if latency else ""
            yield f"{name:<34}{cost.wall:8.2f}{cost.cpu:8.2f}{cost.peak_mib:10.0f}{remark}"


def start_up_costs(sample: Path, rounds: int = 9) -> Iterator[str]:
    """Wall time beside the least that such a program could take. `sample` holds train.tsv.gz and test.tsv.gz."""
    replay = [*NEXTCLICK, "replay", sample / "train.tsv.gz", "--test", sample / "test.tsv.gz", "-m", "stan"]
    pairs = {
        "--help against importing Typer and Rich": ([*NEXTCLICK, "--help"], ["-c", "import typer, typer.rich_utils"]),
        "a STAN replay against Polars and a trivial kernel": (replay, ["kernel.py"]),
    }
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "kernel.py").write_text(_TRIVIAL_KERNEL)
        for name, (ours, floor) in pairs.items():
            walls = [
                [cost_of(line, folder).wall for line in (ours, [sys.executable, *floor])] for _ in range(rounds + 1)
            ]
            ratio = median(wall / least for wall, least in walls[1:])
            yield f"{name}: {median(wall for wall, _ in walls[1:]):.3f} s, {ratio:.2f}x"
