"""Measures `shadow`: its figures beside a replay's, ingest's rate, and each role's costs as the days go by.

python -m benchmarks.shadow day rate endurance
"""

import argparse
import json
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from itertools import product
from pathlib import Path
from threading import Event, Thread

import numpy as np
from kafka import TopicPartition

from benchmarks.chaos import Scraper
from benchmarks.endless_roles import PATIENCE_SECONDS, EndlessRoles
from benchmarks.processes import NEXTCLICK, cost_of
from nextclick.simulator.events.rows import rows_of
from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.events.times import DAY
from nextclick.simulator.models.fitting import Resources, fit_bundle
from nextclick.simulator.models.named import NamedModel, name_models
from nextclick.simulator.protocol.pacing import FULL_SPEED
from nextclick.simulator.protocol.split import Split
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.replaying.embedded import evaluate
from nextclick.simulator.replaying.options import load_split
from nextclick.streams.children import Child
from nextclick.streams.kafka.client.connection import KafkaConnection
from nextclick.streams.kafka.ingest.ingest import Ingest, Source, begin_run, rare_collections
from nextclick.streams.kafka.ingest.source import RECORDS_PER_POLL
from nextclick.streams.kafka.local_broker import free_ports, local_broker
from nextclick.streams.kafka.producer.plain_json import produce_json
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from nextclick.streams.kafka.run_state import claim_folder

MODEL = "stan"
ONE_THREAD = Resources(threads=1)
FIRST_DAY, LAST_DAY = 20, 60
TOLERANCE = 0.2
RESTARTS = 7
ROLES = ("ingest", "worker-0", "monitor")


def total(scraper: Scraper, name: str) -> float:
    return sum(value for key, value in scraper.counters.copy().items() if key.startswith(f"nextclick_{name}_total"))


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the run has stalled")
        time.sleep(0.02)


def saved_bundle(split: Split, folder: Path) -> Path:
    fit_bundle(split.history, NamedModel.of(MODEL), ONE_THREAD).save(folder / MODEL)
    return folder / MODEL


def day(address: str, folder: Path) -> None:
    """The commands themselves, on a test day that is sent while `shadow` runs, and then read again as a backlog."""
    synthetic_shop().to_frame().write_parquet(folder / "clicks.parquet")
    split = load_split(folder / "clicks.parquet", {})
    bundle = saved_bundle(split, folder)
    replayed = evaluate(split, name_models([bundle]), ONE_THREAD).models[str(bundle)]
    print(f"replay:  {replayed.predictions} lists, HR {replayed.hr:.6f}, MRR {replayed.mrr:.6f}", flush=True)
    KafkaConnection(address).create_topic("day", 6, None)
    place = [f"--kafka={address}", "--topic=day"]
    for way in ("paced", "backlog"):
        (port,) = free_ports(1)
        command = [*NEXTCLICK, "shadow", bundle, *place, f"--port={port}", f"--state={way}", "--workers=2"]
        shadow = Child(command, folder / f"{way}.log", folder)
        try:
            with closing(Scraper(port, seconds_between=0.5)) as scraper:
                wait_until(lambda: scraper.gauges.get("nextclick_shard_up{'shard': '0'}"))
                if way == "paced":
                    options = ["--format=json", "--partitions=6", "--test-days=1", "--speed=2880x"]
                    cost_of([*NEXTCLICK, "produce", "clicks.parquet", *place, *options], str(folder))
                wait_until(lambda: total(scraper, "queries") == total(scraper, "ingest_records") == split.size)
        finally:
            shadow.kill()
        lists = total(scraper, "predictions")
        hr = total(scraper, "hits") / lists
        mrr = total(scraper, "reciprocal_rank") / lists
        print(
            f"{way}: {lists:.0f} lists, HR {hr:.6f}, MRR {mrr:.6f}, {total(scraper, 'ingest_late'):.0f} late",
            flush=True,
        )


def rate(address: str, folder: Path) -> None:
    """Records per second of processor time, in turns in one process. Ingest's includes its start and its writing."""
    split = load_split(synthetic_shop(330_000, days=3.3), {"test_days": 3})
    connection = KafkaConnection(address)
    connection.create_topic("rate", 6, None)
    produce_json(connection, "rate", split, FULL_SPEED, 1, lambda stage, fraction: None)

    def bare_consumer(turn: int) -> None:
        with closing(connection.consumer(auto_offset_reset="earliest", max_poll_records=RECORDS_PER_POLL)) as consumer:
            consumer.assign([TopicPartition("rate", partition) for partition in range(6)])
            n_read = 0
            while n_read < split.size:
                n_read += len([json.loads(one.value) for records in consumer.poll(100).values() for one in records])

    def tuned_consumer(turn: int) -> None:
        with rare_collections():
            bare_consumer(turn)

    def ingest(turn: int) -> None:
        topics = RunTopics(connection, f"rate-{turn}")
        held = claim_folder(topics, "ingest", split.history.log.digest, folder / topics.name)
        source = Source("rate", ReadOptions(), lateness=0)
        with (
            begin_run(topics, held, split.history, "rate", None) as state,
            closing(Ingest(topics, state, split.history, source, lambda message: None)) as role,
        ):
            stop = Event()
            Thread(target=lambda: wait_until(lambda: role.counts.records == split.size) or stop.set()).start()
            role.run(stop)

    for turn in range(3):
        rates = []
        for read in (bare_consumer, tuned_consumer, ingest):
            started = time.process_time()
            read(turn)
            rates.append(split.size / (time.process_time() - started))
        bare, tuned, ours = rates
        print(f"bare {bare:,.0f}, with ingest's collector settings {tuned:,.0f}, ingest {ours:,.0f}", flush=True)


def endurance(address: str, folder: Path) -> None:
    """Two runs under `--keep 7d`, of 20 days and of 60. The exit code is 1 if any cost differs by more than 20%.

    Their roles are killed and restarted in turns, since the machine's own pace drifts by more than that in minutes.
    """
    split = load_split(synthetic_shop(335_000, days=67), {"test_days": LAST_DAY, "keep": "7d"})
    bundle = saved_bundle(split, folder)
    print(f"| Role | Memory on day {FIRST_DAY} and {LAST_DAY}, MiB | State folder, KiB | Restart, s |")
    print("|---|---|---|---|")
    with ExitStack() as stack:
        runs = {}
        for days in (FIRST_DAY, LAST_DAY):
            (folder / f"days-{days}").mkdir()
            runs[days] = stack.enter_context(closing(EndlessRoles(address, folder / f"days-{days}", [bundle], 1)))
        _send_days(split, runs)
        costs = _costs(list(runs.values()))
    for name in ROLES:
        cells = [
            f"{before:,.{digits}f}, {after:,.{digits}f} ({after / before - 1:+.0%})"
            for before, after, digits in zip(*costs[name], (0, 1, 2), strict=True)
        ]
        print(f"| {name} | {' | '.join(cells)} |")
    if any((abs(after / before - 1) > TOLERANCE).any() for before, after in costs.values()):
        sys.exit(1)


def _send_days(split: Split, runs: dict[int, EndlessRoles]) -> None:
    """Each run gets as many days as its key says, one at a time."""
    item_ids = split.log.item_ids.to_list()
    for roles, name in product(runs.values(), ROLES):
        roles.start(name)
    sent = split.first_seq
    for today in range(1, max(runs) + 1):
        end = split.log.index_at(split.cut + today * DAY + 1)
        running = [roles for days, roles in runs.items() if today <= days]
        for roles in running:
            roles.send(rows_of(split.events(sent, end), item_ids))
        sent = end
        least = sent - split.first_seq - 500  # the last few clicks may wait for the next day's to bear them out
        for roles in running:
            roles.wait_until(lambda roles=roles, least=least: total(roles.scraper, "queries") >= least)


def _costs(runs: list[EndlessRoles]) -> dict[str, np.ndarray]:
    """By role, and then for each run: memory in MiB, disk in KiB, and a restart's median seconds of processor time."""
    costs = {}
    for name in ROLES:
        sizes = [_sizes_at_kill(roles, name) for roles in runs]
        seconds = [[_restart_seconds(roles, name) for roles in runs] for _ in range(RESTARTS)]
        costs[name] = np.column_stack([sizes, np.median(seconds, axis=0)])
    return costs


def _sizes_at_kill(roles: EndlessRoles, name: str) -> tuple[float, float]:
    status = Path(f"/proc/{roles.processes[name].pid}/status").read_text()
    memory = int(status.partition("VmRSS:")[2].split()[0]) / 1024
    roles.end(name, signal.SIGKILL)
    return memory, sum(file.stat().st_size for file in (roles.folder / name).glob("[!.]*")) / 1024


def _restart_seconds(roles: EndlessRoles, name: str) -> float:
    roles.start(name)
    roles.wait_until(lambda: roles.is_ready(name) and (roles.folder / f"{name}.ready").stat().st_size)
    return roles.start_seconds(name)


def main() -> None:
    parts = {part.__name__: part for part in (day, rate, endurance)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=list(parts))
    with local_broker(print) as broker:
        for name in parser.parse_args().parts:
            with tempfile.TemporaryDirectory() as folder:
                parts[name](broker.address, Path(folder))


if __name__ == "__main__":
    main()
