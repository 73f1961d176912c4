"""Kills, pauses and restarts the roles of a run on Apache Kafka, and compares its lists with the embedded run's.

python -m benchmarks.chaos --runs 5 --faults 12
"""

import argparse
import os
import random
import signal
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from http.client import HTTPException
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

import polars as pl
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.processes import NEXTCLICK
from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.models.fitting import Resources, fit_bundle
from nextclick.simulator.models.named import NamedModel, name_models
from nextclick.simulator.replaying.embedded import evaluate
from nextclick.simulator.replaying.options import load_split
from nextclick.simulator.runs.predictions import PREDICTIONS_FILE
from nextclick.streams.children import Child
from nextclick.streams.kafka.local_broker import LocalBroker, free_ports, local_broker

MODELS = ("stan", "sr")
FAULTS = ("kill_worker", "kill_monitor", "kill_producer", "pause_worker", "restart_broker", "change_workers")
PATIENCE_SECONDS = 180
SECONDS_PER_FAULT = 20
"""The producer is paced to last this long, so that every fault lands before the run's end."""


class Verdict(NamedTuple):
    rows: int
    same_rows: bool
    scrapes: int
    counters_down: list[str]

    @property
    def passed(self) -> bool:
        return self.same_rows and self.scrapes > 0 and not self.counters_down


class Scraper:
    """Reads /metrics many times a second, and notes each counter that is lower than it has been."""

    def __init__(self, port: int, seconds_between: float = 0.05) -> None:
        self.scrapes = 0
        self._seconds_between = seconds_between
        self.counters_down: list[str] = []
        self.gauges: dict[str, float] = {}
        self.counters: dict[str, float] = {}
        self._url, self._closed = f"http://127.0.0.1:{port}/metrics", Event()
        Thread(target=self._scrape, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _scrape(self) -> None:
        while not self._closed.wait(self._seconds_between):
            with suppress(OSError, HTTPException), urllib.request.urlopen(self._url, timeout=5) as response:
                self._note(response.read().decode())

    def _note(self, text: str) -> None:
        for family in text_string_to_metric_families(text):
            for sample in family.samples:
                key = f"{sample.name}{sample.labels or ''}"
                if family.type == "gauge":
                    self.gauges[key] = sample.value
                elif sample.value < self.counters.get(key, 0):
                    self.counters_down.append(f"{key}: {self.counters[key]} to {sample.value}")
                else:
                    self.counters[key] = sample.value
        self.scrapes += 1


class Roles:
    """A run's processes. Each method named in FAULTS does its harm and starts what is needed again."""

    def __init__(self, broker: LocalBroker, folder: Path, seed: int, speed: str) -> None:
        self.chance = random.Random(seed)
        self._broker, self._folder, self._speed = broker, folder, speed
        self._run = f"chaos-{seed}"
        self._workers = 2
        (self._port,) = free_ports(1)
        self._running: dict[str, tuple[Child, list[str]]] = {}
        self._started = 0
        self.scraper = Scraper(self._port)

    def start(self) -> None:
        self._start("monitor", ["monitor", "--out=kafka", f"--port={self._port}", "--linger=1h"])
        self.kill_producer()
        for shard in range(self._workers):
            self._start_worker(shard)

    def kill_worker(self) -> None:
        self._start_worker(self.chance.randrange(self._workers))

    def kill_monitor(self) -> None:
        self._start("monitor", self._running["monitor"][1])

    def kill_producer(self) -> None:
        self._start("producer", ["produce", "clicks.parquet", f"--speed={self._speed}"])

    def pause_worker(self) -> None:
        """It wakes beside its replacement, and both stay."""
        shard = self.chance.randrange(self._workers)
        self._kill("sleeper")
        sleeper, _ = self._running["sleeper"] = self._running.pop(f"worker-{shard}")
        os.kill(sleeper.pid, signal.SIGSTOP)
        self._start_worker(shard)
        self.wait_for_progress()
        os.kill(sleeper.pid, signal.SIGCONT)

    def restart_broker(self) -> None:
        self._broker.kill()
        self._broker.start()

    def change_workers(self) -> None:
        """Between 2 and 3. The old shards stop one after another, so that their marks differ."""
        self._kill("sleeper")
        for shard in range(self._workers):
            self._kill(f"worker-{shard}")
            time.sleep(self.chance.uniform(0, 0.5))
        self._workers = 5 - self._workers
        for shard in range(self._workers):
            self._start_worker(shard)

    def wait_for_progress(self) -> None:
        """Until the monitor has shown the slowest shard advancing ten times: more than old results can explain."""
        for _ in range(10):
            self._wait_for_change("nextclick_event_time_seconds")

    def finish(self) -> None:
        self._speed = "max"
        self.kill_producer()
        self._wait_until((self._folder / "kafka" / "summary.json").exists)
        self._wait_until(lambda: self.scraper.gauges.get("nextclick_run_complete") == 1)

    def close(self) -> None:
        self.scraper.close()
        for name in list(self._running):
            self._kill(name)

    def _start_worker(self, shard: int) -> None:
        self._start(
            f"worker-{shard}", ["worker", *MODELS, f"--shard={shard}", f"--workers={self._workers}", "--threads=1"]
        )

    def _start(self, name: str, arguments: list[str]) -> None:
        """After kill -9 of the process that had this name."""
        self._kill(name)
        self._started += 1
        command = [*NEXTCLICK, *arguments, f"--kafka={self._broker.address}", f"--run={self._run}"]
        self._running[name] = Child(command, self._folder / f"{self._started}-{name}.log", self._folder), arguments

    def _kill(self, name: str) -> None:
        if name in self._running:
            self._running.pop(name)[0].kill()

    def _wait_for_change(self, gauge: str) -> None:
        before = self.scraper.gauges.get(gauge)
        self._wait_until(lambda: self.scraper.gauges.get(gauge) != before)

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError(f"the run {self._run} has stalled")
            for name, (child, arguments) in list(self._running.items()):
                if child.wait(0):
                    if "does not answer" not in (cause := child.last_lines()[-1]):
                        raise RuntimeError(f"{name} failed: {cause}")
                    self._start(name, arguments)  # it was starting while the broker was down
            time.sleep(0.05)


def play(broker: LocalBroker, folder: Path, faults: Sequence[str], seed: int, clicks: int, haste: float) -> Verdict:
    """One run. With the probability `haste`, a fault does not wait for the run to recover from the one before."""
    synthetic_shop(clicks, items=clicks // 30, days=3, seed=seed).to_frame().write_parquet(folder / "clicks.parquet")
    split, resources = load_split(folder / "clicks.parquet", {}), Resources(threads=1)
    evaluate(split, name_models(MODELS), resources, folder / "embedded")
    for model in MODELS:
        fit_bundle(split.history, NamedModel.of(model), resources).save(folder / model)

    with closing(Roles(broker, folder, seed, f"{86_400 / (SECONDS_PER_FAULT * (len(faults) + 1))}x")) as roles:
        roles.start()
        for number, fault in enumerate(faults):
            if not number or roles.chance.random() >= haste:
                roles.wait_for_progress()
            time.sleep(roles.chance.uniform(0, 1))
            if roles.scraper.gauges["nextclick_run_complete"]:
                raise RuntimeError("the run ended before its last fault")
            getattr(roles, fault)()
        roles.wait_for_progress()
        roles.finish()
    embedded, on_kafka = (pl.read_parquet(folder / name / PREDICTIONS_FILE) for name in ("embedded", "kafka"))
    return Verdict(len(on_kafka), on_kafka.equals(embedded), roles.scraper.scrapes, roles.scraper.counters_down)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--faults", type=int, default=12, help="per run")
    parser.add_argument("--clicks", type=int, default=60_000, help="per run; a third of them are replayed")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    done, failed = Counter[str](), 0
    with local_broker(print) as broker:
        for seed in range(options.seed, options.seed + options.runs):
            faults = [FAULTS[number % len(FAULTS)] for number in range(options.faults)]
            random.Random(seed).shuffle(faults)
            with tempfile.TemporaryDirectory() as folder:
                verdict = play(broker, Path(folder), faults, seed, options.clicks, haste=0.3)
            done.update(faults)
            failed += not verdict.passed
            print(f"seed {seed}: {verdict} after {', '.join(faults)}", flush=True)
    print(f"{options.runs - failed} of {options.runs} runs exact, through {done.total()} faults: {dict(done)}")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
