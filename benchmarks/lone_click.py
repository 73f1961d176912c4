"""What one click at a time costs in the engine and the scoreboard, beside another checkout of nextclick.

    python -m benchmarks.lone_click DATA/yoochoose-1-64 --against CHECKOUT

Live, in CPU time on one thread. `pop` does next to no work, so its cost is the fixed cost of every click.
"""

import argparse
import time
from contextlib import ExitStack
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.checkouts import THIS_CHECKOUT, calls_in
from benchmarks.engines import batches, engine_and_run, split_of
from benchmarks.races import Pass, race

_WARM_UP = 500  # clicks that are not timed, as they load the kernels


def one_at_a_time(data: str, model: str, n_clicks: int) -> Pass:
    split, clicks = _lone_clicks(data, _WARM_UP + n_clicks)
    engine, run = engine_and_run(split, model)
    latency = np.zeros(1)
    for part in (clicks[:_WARM_UP], clicks[_WARM_UP:]):
        started = time.process_time()
        for click in part:
            run.scoreboard.observe(engine.step(click), latency)
    seconds = time.process_time() - started
    score = run.scoreboard.standings().scores[model]
    return Pass(len(part), seconds, score.mean("hr"), score.mean("mrr"))


@cache
def _lone_clicks(data: str, count: int) -> tuple[Any, list]:
    split = split_of(data, exclude="none")  # the one rule under which 0.1.0 grades the same lists
    return split, [click for click, _ in islice(batches(split, size=1), count)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", help="a log, or a folder with train.tsv.gz and test.tsv.gz")
    parser.add_argument("--against", type=Path, nargs="*", default=[], help="other checkouts")
    parser.add_argument("--model", "-m", action="append", help="by default pop and stan")
    parser.add_argument("--clicks", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    with ExitStack() as stack:
        checkouts = [*arguments.against, THIS_CHECKOUT]
        calls = {its.name: stack.enter_context(calls_in(its, "benchmarks.lone_click")) for its in checkouts}

        def turn(name: str, model: str) -> Pass:
            return Pass(*calls[name]("one_at_a_time", arguments.data, model, arguments.clicks))

        for model in arguments.model or ["pop", "stan"]:
            race(model, arguments.rounds, {name: partial(turn, name, model) for name in calls})


if __name__ == "__main__":
    main()
