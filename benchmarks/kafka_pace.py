"""The share of a core that each Kafka role takes while clicks come slowly, and the latency that they get. Linux only.

Each role is the command itself. The time of its start is left out, and so is the broker's.
"""

import subprocess
import time
import urllib.request
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.checkouts import environment_of
from benchmarks.processes import NEXTCLICK
from benchmarks.shadow import wait_until
from nextclick.simulator.events.times import SECOND, format_time
from nextclick.simulator.protocol.split import Split
from nextclick.streams.children import Child
from nextclick.streams.kafka.client.connection import KafkaConnection
from nextclick.streams.kafka.local_broker import free_ports

_SETTLING_SECONDS = 4
_MEASURED_SECONDS = 20
_SPARE_SECONDS = 10


class PacedCost(NamedTuple):
    clicks_per_second: float
    mean_latency: float
    cores: dict[str, float]  # by role

    def __str__(self) -> str:
        roles = ", ".join(f"{role} {share:.3f}" for role, share in self.cores.items())
        pace = f"{self.clicks_per_second:.0f} clicks a second, mean latency {1000 * self.mean_latency:.0f} ms"
        return f"{sum(self.cores.values()):.3f} cores ({roles}) at {pace}"


class PacedRuns:
    """Runs on the first clicks of a test period, at the speed that makes them come at `rate` a second on average."""

    def __init__(self, address: str, split: Split, model: str, folder: Path, rate: float, checkout: Path) -> None:
        self._address = address
        self._folder = folder
        self._environment = environment_of(checkout)
        duration = _SETTLING_SECONDS + _MEASURED_SECONDS + _SPARE_SECONDS
        log = split.log.head(split.first_seq + round(rate * duration))
        log.to_frame().write_parquet(folder / "paced.parquet")
        self._clicks = ["paced.parquet", f"--cut={format_time(split.cut)}"]
        self._speed = f"--speed={(log.times[-1] - log.times[split.first_seq]) / SECOND / duration}x"
        training = [*NEXTCLICK, "train", *self._clicks, f"--model={model}", "--out=paced.bundle"]
        subprocess.run(training, cwd=folder, env=self._environment, capture_output=True, check=True)

    def replay(self, name: str) -> PacedCost:
        (port,) = free_ports(1)
        with self._starting(name) as start:
            roles = {
                "worker": start("worker", "paced.bundle", f"--run={name}", "--threads=1"),
                "monitor": start("monitor", f"--run={name}", f"--port={port}", f"--out={name}"),
                "producer": start("produce", *self._clicks, f"--run={name}", self._speed),
            }
            return self._measure(roles, port)

    def shadow(self, name: str) -> PacedCost:
        """The producer of JSON stands for the shop, and is not counted."""
        (port,) = free_ports(1)
        KafkaConnection(self._address).create_topic(name, 6, None)
        with self._starting(name) as start:
            options = [f"--topic={name}", f"--port={port}", f"--state={name}", "--threads=1"]
            roles = {"monitor": start("shadow", "paced.bundle", *options)}
            wait_until(lambda: _metrics(port)["nextclick_shard_up"])
            roles |= _roles_started_by(roles["monitor"])
            start("produce", *self._clicks, "--format=json", f"--topic={name}", self._speed)
            return self._measure(roles, port)

    @contextmanager
    def _starting(self, name: str) -> Iterator[Callable[..., int]]:
        """Gives a function that starts a command and returns its process id. All are killed afterwards."""

        def start(command: str, *arguments: str) -> int:
            line = [*NEXTCLICK, command, *arguments, f"--kafka={self._address}"]
            child = Child(line, self._folder / f"{name}-{command}.log", self._folder, self._environment)
            stack.callback(child.kill)
            return child.pid

        with ExitStack() as stack:
            yield start

    def _measure(self, roles: dict[str, int], port: int) -> PacedCost:
        def readings() -> dict[str, float]:
            return {"time": time.monotonic(), **_metrics(port), **{role: _cpu(pid) for role, pid in roles.items()}}

        wait_until(lambda: _metrics(port)["nextclick_queries_total"])
        time.sleep(_SETTLING_SECONDS)
        before = readings()
        time.sleep(_MEASURED_SECONDS)
        gained = {name: reading - before[name] for name, reading in readings().items()}
        clicks = gained["nextclick_latency_seconds_count"]
        return PacedCost(
            clicks / gained["time"],
            gained["nextclick_latency_seconds_sum"] / clicks,
            {role: gained[role] / gained["time"] for role in roles},
        )


def _metrics(port: int) -> Counter[str]:
    """Each summed over its labels. All are 0 until the monitor has its totals."""
    metrics: Counter[str] = Counter()
    with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics", timeout=5) as response:
        for family in text_string_to_metric_families(response.read().decode()):
            for sample in family.samples:
                metrics[sample.name] += sample.value
    return metrics


def _cpu(pid: int) -> float:
    """The seconds of all its threads, from the clock that `clock_getcpuclockid` would name."""
    return time.clock_gettime(~pid << 3 | 2)


def _roles_started_by(pid: int) -> dict[str, int]:
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
    words = {int(child): Path(f"/proc/{child}/cmdline").read_text().split("\0") for child in children}
    return {role: next(child for child in words if role in words[child]) for role in ("ingest", "worker")}
