"""Times `nextclick report` over millions of graded lists, beside the V-SKNN replay that made them.

python -m benchmarks.report --clicks 5200000
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from nextclick.simulator.logs.synthetic import synthetic_shop
from nextclick.simulator.runs.summary import Summary


def timed(*arguments: object) -> str:
    def cpu_so_far() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    wall, cpu = time.perf_counter(), cpu_so_far()
    subprocess.run([sys.executable, "-m", "nextclick", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    return f"{time.perf_counter() - wall:.1f} s ({cpu_so_far() - cpu:.1f} CPU)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clicks", type=int, default=5_200_000, help="in the synthetic shop; four fifths are replayed")
    parser.add_argument("--model", default="vsknn")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        log, run, out = (Path(scratch) / name for name in ("clicks.parquet", "run", "report"))
        synthetic_shop(options.clicks, items=30_000, days=30).to_frame().write_parquet(log)
        replay = timed(
            "replay", log, "-m", options.model, "--test-days", 24, "--threads", options.threads, "--out", run
        )
        report = timed("report", run, "--out", out)
        summary = Summary.read(run)
    print(f"{summary.graded:,} graded lists")
    print(f"replay: {replay}, of which {summary.models[options.model].replay_seconds:.1f} s in the engine and model")
    print(f"report: {report}, in all four formats")


if __name__ == "__main__":
    main()
