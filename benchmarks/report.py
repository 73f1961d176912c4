"""Times `nextclick report` over millions of graded lists, beside the V-SKNN replay that made them.

python -m benchmarks.report --clicks 5200000
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.processes import NEXTCLICK, cost_of
from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.runs.summary import Summary


def timed(folder: str, *arguments: object) -> str:
    cost = cost_of([*NEXTCLICK, *arguments], folder)
    return f"{cost.wall:.1f} s ({cost.cpu:.1f} CPU)"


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
            scratch, "replay", log, "-m", options.model, "--test-days", 24, "--threads", options.threads, "--out", run
        )
        report = timed(scratch, "report", run, "--out", out)
        summary = Summary.read(run)
    print(f"{summary.graded:,} graded lists")
    print(f"replay: {replay}, of which {summary.models[options.model].replay_seconds:.1f} s in the engine and model")
    print(f"report: {report}, in all four formats")


if __name__ == "__main__":
    main()
