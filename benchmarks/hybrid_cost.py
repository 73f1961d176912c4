"""What the hybrid's queries cost through the engine, beside another checkout of nextclick.

    python -m benchmarks.hybrid_cost DATA/yoochoose-1-64 --protocol published --against CHECKOUT

The checkouts take turns at each batch, in CPU time on one thread. Training is cut short, since a query costs the same
whatever the weights are. Only this checkout gets --items: 0.1.0 has no item tables.
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import ExitStack
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from benchmarks.checkouts import THIS_CHECKOUT, calls_in
from benchmarks.engines import batches, engine_and_run, split_of

_MODEL = "hybrid:epochs=1,rehearsal=5000"
_steps: list[Iterator[tuple[int, float]]] = []


def start(data: str, options: dict[str, Any]) -> None:
    for part in ("gru", "likeness"):
        if find_spec(name := f"nextclick.recommenders.hybrid.signals.{part}"):
            vars(import_module(name))["_EPOCHS"] = 1
    split = split_of(data, **options)
    engine, _ = engine_and_run(split, _MODEL)

    def steps() -> Iterator[tuple[int, float]]:
        for clicks, _ in batches(split):
            started = time.process_time()
            engine.step(clicks)
            yield clicks.size, time.process_time() - started

    _steps.append(steps())
    step()  # loads the kernels


def step() -> tuple[int, float] | None:
    """The next batch's clicks and seconds."""
    return next(_steps[-1], None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", help="a log, or a folder with train.tsv.gz and test.tsv.gz")
    parser.add_argument("--against", type=Path, required=True, help="another checkout")
    for option in ("protocol", "cut", "until", "items"):
        parser.add_argument(f"--{option}", default=argparse.SUPPRESS)
    options = vars(parser.parse_args())
    data = options.pop("data")
    checkouts = [options.pop("against"), THIS_CHECKOUT]
    with ExitStack() as stack:
        theirs, ours = calls = [stack.enter_context(calls_in(its, "benchmarks.hybrid_cost")) for its in checkouts]
        theirs("start", data, {name: value for name, value in options.items() if name != "items"})
        ours("start", data, options)
        turns = []
        while all(turn := [call("step") for call in calls]):
            turns.append(turn)
    costs = []
    for checkout, steps in zip(checkouts, zip(*turns, strict=True), strict=True):
        clicks, seconds = map(sum, zip(*steps, strict=True))
        costs.append(seconds / clicks * 1e6)
        print(f"{checkout.name}: {costs[-1]:.1f} microseconds a query, {costs[-1] / costs[0]:.2f}x")


if __name__ == "__main__":
    main()
