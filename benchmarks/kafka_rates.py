"""Times each Kafka role on one thread, beside the embedded engine, and measures its memory.

python -m benchmarks.kafka_rates train.tsv.gz --test test.tsv.gz
python -m benchmarks.kafka_rates --test-days 2 --paced 100 --against ../older-checkout
python -m benchmarks.kafka_rates --clicks 3000000 --days 30 --test-days 25 --keep 3d --memory
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from threading import Event
from typing import NamedTuple

from benchmarks.checkouts import THIS_CHECKOUT
from benchmarks.kafka_pace import PacedRuns
from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.events.times import format_time
from nextclick.simulator.models.fitting import Resources, fit_bundle, start_engine
from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.protocol.pacing import FULL_SPEED, batches
from nextclick.simulator.protocol.split import Split
from nextclick.simulator.replaying.embedded import open_run
from nextclick.simulator.replaying.options import load_split
from nextclick.simulator.replaying.run import Run
from nextclick.simulator.scoring.steps import Progress
from nextclick.streams.journal.catch_up import catch_up
from nextclick.streams.kafka.client.connection import KafkaConnection
from nextclick.streams.kafka.client.topic import Topic
from nextclick.streams.kafka.local_broker import local_broker
from nextclick.streams.kafka.monitor.monitor import Monitor
from nextclick.streams.kafka.producer.frames import produce_run
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from nextclick.streams.kafka.protocol.shards import Shard
from nextclick.streams.kafka.worker.worker import Worker
from nextclick.streams.monitoring.replay import ReplayBoard

ONE_THREAD = Resources(threads=1)
_REPORT_PEAKS = """
import atexit, pathlib, runpy
from nextclick.simulator.replaying.run import Run
def report():
    print("peak", pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
Run.finish = lambda run, finish=Run.finish: report() or finish(run)
atexit.register(report)
runpy.run_module("nextclick", run_name="__main__")
"""


class Cost(NamedTuple):
    cpu: float
    """Of all this process's threads, the Kafka client's among them; not the broker's."""
    wall: float

    @classmethod
    def so_far(cls) -> "Cost":
        return cls(time.process_time(), time.perf_counter())

    def since(self, start: "Cost") -> "Cost":
        return Cost(self.cpu - start.cpu, self.wall - start.wall)


def cost_of(work: Callable[[], object]) -> Cost:
    start = Cost.so_far()
    work()
    return Cost.so_far().since(start)


def time_roles(topics: RunTopics, split: Split, bundle: Path, workers: int) -> dict[str, Cost]:
    """The workers run one after another, and the slowest counts: with a core each, the run goes at its rate."""
    named_models, quiet = [NamedModel.of(bundle)], ONE_THREAD.progress
    costs = {"producer": cost_of(lambda: produce_run(topics, split, FULL_SPEED, None, "", quiet))}
    header = topics.header()

    engine = start_engine(split.history, named_models, ONE_THREAD).engine
    end = Progress(header.end_seq, header.plan.end + 2 * (split.rules.gap or 0), 0, 0)  # no session is open there
    with closing(topics.feed(header)) as feed:
        costs["worker, learning only"] = cost_of(lambda: catch_up(engine, feed, Shard(0, 1).owns, end, quiet))

    engine = start_engine(split.history, named_models, ONE_THREAD).engine
    costs["embedded engine"] = cost_of(lambda: sum(engine.step(clicks).grades.size for clicks, _ in batches(split)))
    shards = Shard.all_of(workers)
    costs["worker, scoring"] = max(cost_of(Worker(topics, [bundle], shard, ONE_THREAD).run) for shard in shards)

    with tempfile.TemporaryDirectory() as folder:
        return costs | time_monitor(topics, open_run(split, named_models, Path(folder)))


def time_monitor(topics: RunTopics, run: Run) -> dict[str, Cost]:
    """It feeds the dashboard and spills the lists as it goes. The summary and the folder's files follow the run."""
    monitor = Monitor(topics, topics.header(), run, ReplayBoard(run))
    reached: dict[float, Cost] = {}
    start = Cost.so_far()
    monitor.watch(Event(), lambda stage, fraction: reached.update({fraction: Cost.so_far()}))
    return {
        "monitor, to the last result": reached[1].since(start),
        "monitor, with the run folder": Cost.so_far().since(start),
    }


def bytes_in(topic: Topic) -> int:
    return sum(len(value) for _, value in topic.read(0, topic.end()))


def show_rates(connection: KafkaConnection, split: Split, bundle: Path, workers: int, repeats: int) -> None:
    runs = [RunTopics(connection, f"rates-{repeat}") for repeat in range(repeats)]
    timings = [time_roles(topics, split, bundle, workers) for topics in runs]
    best = {role: Cost(*map(min, zip(*(costs[role] for costs in timings), strict=True))) for role in timings[0]}
    print(f"{split.size:,} clicks after a history of {split.first_seq:,}; the best of {repeats}")
    for role, cost in best.items():
        print(f"{role:30}{split.size / cost.cpu:>12,.0f} per CPU-second{split.size / cost.wall:>12,.0f} per second")
    share = best["embedded engine"].cpu / best["worker, scoring"].cpu
    print(f"A worker goes at {share:.0%} of the embedded rate per CPU-second.")
    for topic in (runs[0].clicks, runs[0].results):
        print(f"{topic.name}: {bytes_in(topic) / split.size:.0f} bytes per click")


def show_paced(address: str, split: Split, options: argparse.Namespace) -> None:
    """The checkouts take turns. An older one may have no `shadow`."""
    for repeat in range(options.repeats):
        for number, checkout in enumerate(filter(None, [THIS_CHECKOUT, options.against])):
            with tempfile.TemporaryDirectory() as folder:
                runs = PacedRuns(address, split, options.model, Path(folder), options.paced, checkout)
                print(f"{checkout.name}, replay: {runs.replay(f'paced-{repeat}-{number}')}", flush=True)
                if checkout == THIS_CHECKOUT:
                    print(f"{checkout.name}, shadow: {runs.shadow(f'shop-{repeat}')}", flush=True)


def peaks_mib(*arguments: object) -> list[float]:
    """Of a nextclick command: before it writes a run folder, if it does, and at its end."""
    printed = subprocess.run(
        [sys.executable, "-c", _REPORT_PEAKS, *map(str, arguments)], capture_output=True, check=True
    )
    return [int(kib) / 1024 for kib in re.findall(rb"peak (\d+)", printed.stdout)]


def show_memory(connection: KafkaConnection, split: Split, bundle: Path, folder: Path) -> None:
    """For a quarter, a half and the whole of the test period, each role being a process of its own."""
    rules = split.rules
    print(f"{'clicks replayed':>16}{'producer':>10}{'worker':>10}{'monitor':>10}{'its end':>10}   peak MiB")
    for share in (4, 2, 1):
        log, run = folder / f"{share}.parquet", [f"--kafka={connection.servers}", f"--run=memory-{share}"]
        split.log.head(split.first_seq + split.size // share).to_frame().write_parquet(log)
        keep = [f"--keep={rules.keep}ms"] if rules.keep else []
        peaks = (
            *peaks_mib("produce", log, f"--cut={format_time(split.cut)}", *keep, *run),
            *peaks_mib("worker", bundle, "--threads=1", *run),
            *peaks_mib("monitor", f"--out={folder / str(share)}", *run),
        )
        print(f"{split.size // share:>16,}", *(f"{peak:>9.0f}" for peak in peaks), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("log", nargs="?", help="by default a synthetic shop")
    parser.add_argument("--test")
    parser.add_argument("--test-days", type=float)
    parser.add_argument("--keep")
    parser.add_argument("--model", default="stan")
    parser.add_argument("--clicks", type=int, default=1_000_000, help="of the synthetic shop")
    parser.add_argument("--days", type=float, default=5, help="of the synthetic shop")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--memory", action="store_true", help="measure memory instead of speed (Linux)")
    parser.add_argument("--paced", type=float, metavar="RATE", help="measure CPU at so many clicks a second (Linux)")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="another one to measure, with --paced")
    options = parser.parse_args()
    source = options.log or synthetic_shop(options.clicks, items=30_000, days=options.days)
    split = load_split(source, {"test": options.test, "test_days": options.test_days, "keep": options.keep})
    with local_broker(print) as broker, tempfile.TemporaryDirectory() as folder:
        connection, bundle = KafkaConnection(broker.address), Path(folder) / "bundle"
        fit_bundle(split.history, NamedModel.of(options.model), ONE_THREAD).save(bundle)
        if options.paced:
            show_paced(broker.address, split, options)
        elif options.memory:
            show_memory(connection, split, bundle, Path(folder))
        else:
            show_rates(connection, split, bundle, options.workers, options.repeats)


if __name__ == "__main__":
    main()
