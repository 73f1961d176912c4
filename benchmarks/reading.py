"""Times reading, ordering and cutting a CSV log into sessions, beside Polars' bare `read_csv` of the same file.

python -m benchmarks.reading --clicks 6000000 --clicks 60000000
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from benchmarks.processes import in_own_process
from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.events.times import HOUR
from nextclick.simulator.protocol.sessions import group_sessions
from nextclick.simulator.reading.reader import read_log

SESSION, ITEM, TIME = pl.col("session"), pl.col("item"), pl.col("time")
_HEX_ID = SESSION.hash(1).cast(pl.String).str.head(16).str.encode("hex")
STYLES = {
    "numbers": [SESSION, ITEM, TIME],
    "iso": [SESSION, ITEM, TIME.cast(pl.Datetime("ms")).dt.strftime("%Y-%m-%dT%H:%M:%S%.3fZ")],
    "text-ids": [_HEX_ID, ("SKU-" + ITEM.cast(pl.String)).alias("item"), TIME],
}


class Cost(NamedTuple):
    wall: float
    cpu: float
    first_cpu: float
    """Of the first run, which has to get all its memory from the system."""
    peak_gib: float


def write_log(path: Path, clicks: int, style: str) -> None:
    """Rows come session by session, as in RSC15, so the reader has to sort them."""
    log = synthetic_shop(clicks, items=30_000, days=30)
    items = log.item_ids.cast(pl.Int32).gather(log.items) + 214_400_000
    frame = pl.DataFrame({"session": log.sessions + 1, "item": items, "time": log.times})
    frame.sort("session", maintain_order=True).lazy().select(STYLES[style]).sink_csv(path)


def read_and_cut(path: Path) -> None:
    group_sessions(read_log(path), HOUR)


def measure(job: Callable[[Path], Any], path: Path, repeats: int) -> Cost:
    group_sessions(synthetic_shop(100), HOUR)  # compiles the kernels
    walls, cpus = [], []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        job(path)
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    return Cost(min(walls), min(cpus), cpus[0], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clicks", type=int, action="append", help="size of a log; may be repeated (default 6000000)")
    parser.add_argument("--style", choices=STYLES, default="numbers", help="how ids and times are written")
    parser.add_argument("--repeats", type=int, default=3, help="the best of this many runs counts")
    parser.add_argument("--folder", type=Path, help="keep the logs here, and use them again")
    options = parser.parse_args()
    print(f"{pl.thread_pool_size()} threads, {options.style}")
    print(f"{'':22}{'best wall s':>12}{'best CPU s':>12}{'first CPU s':>12}{'peak GiB':>12}")
    with tempfile.TemporaryDirectory() as scratch:
        for clicks in options.clicks or [6_000_000]:
            path = (options.folder or Path(scratch)) / f"{options.style}-{clicks}.csv"
            if not path.exists():
                in_own_process(write_log, path, clicks, options.style)
            bare, ours = (in_own_process(measure, job, path, options.repeats) for job in (pl.read_csv, read_and_cut))
            ratios = [own / other for own, other in zip(ours, bare, strict=True)]
            for name, figures in (("read_csv", bare), ("nextclick", ours), ("ratio", ratios)):
                print(f"{clicks:11,} {name:10}" + "".join(f"{figure:12.2f}" for figure in figures), flush=True)


if __name__ == "__main__":
    main()
