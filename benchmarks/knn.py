"""The kNN models through the whole engine, side by side with Serenade and session-rec.

python -m benchmarks.knn --data DATA/yoochoose-1-64 --serenade TIMER --session-rec CHECKOUT
python -m benchmarks.knn --clicks 6000000 --serenade TIMER

Ours is everything from a batch of clicks to the scoreboard; a peer's is its prediction function alone. One-thread
figures are CPU time. The contenders take turns, and each figure is the median over the rounds.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.peers import serenade, session_rec_stan
from benchmarks.races import Pass, race
from nextclick.recommenders.spec import ModelSpec
from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.models.fitting import Resources, start_engine
from nextclick.simulator.models.named import name_models
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.split import Split
from nextclick.simulator.replaying.embedded import open_run
from nextclick.simulator.replaying.options import Options, load_split

SIZES = ((100, 1000), (500, 5000))
STAN = "stan@rsc15"


def ours(split: Split, model: str, threads: int = 1, clock: Callable[[], float] = time.process_time) -> Pass:
    named_models = name_models([model])
    engine, run = start_engine(split.history, named_models, Resources(threads)).engine, open_run(split, named_models)
    started = clock()
    for clicks, due in batches(split):
        run.observe(engine.step(clicks), time.monotonic() - due)
    seconds = clock() - started
    score = run.scoreboard.standings().scores[model]
    targets = score.predictions + engine.progress.reloads  # the peers count a reload as a miss
    return Pass(score.queries, seconds, score.sums["hr"] / targets, score.sums["mrr"] / targets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--data", type=Path, help="a folder with train.tsv.gz and test.tsv.gz")
    source.add_argument("--clicks", type=int, help="use a synthetic shop of this size, with 30,000 items over 30 days")
    parser.add_argument("--serenade", type=Path, help="the timing program that benchmarks/peers.py describes")
    parser.add_argument("--session-rec", type=Path, help="a checkout of session-rec")
    parser.add_argument("--every", type=int, default=10, help="session-rec answers every n-th test session")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()

    log = arguments.data / "train.tsv.gz" if arguments.data else synthetic_shop(arguments.clicks, 30_000, 30)
    period: Options = {"test": arguments.data and arguments.data / "test.tsv.gz"}
    published, frozen, live, never_last = (
        load_split(log, period | rules)
        for rules in ({"protocol": "published"}, {"frozen": True}, {}, {"protocol": "published", "exclude": "last"})
    )
    models = [f"vsknn@rsc15:k={k},sample_size={sample_size}" for k, sample_size in SIZES]
    ours(live, models[0])  # loads the kernels

    for model, size in zip(models, SIZES, strict=True) if arguments.serenade else ():
        with serenade(arguments.serenade, never_last, *size) as theirs:
            race(
                f"{model}, current item excluded",
                arguments.rounds,
                {"Serenade": theirs, "nextclick": partial(ours, never_last, model)},
            )
    if arguments.session_rec:
        theirs = partial(
            session_rec_stan, arguments.session_rec, published, ModelSpec.parse(STAN).parameters, arguments.every
        )
        race(STAN, 1, {"session-rec (sampled)": theirs, "nextclick": partial(ours, published, STAN)})
    for model in [*models, STAN]:
        race(model, arguments.rounds, {"frozen": partial(ours, frozen, model), "live": partial(ours, live, model)})
    for model in [*models, STAN]:
        for name, split in (("frozen", frozen), ("live", live)):
            threaded = {f"{n} thread(s)": partial(ours, split, model, n, time.perf_counter) for n in (1, 2)}
            race(f"{model}, {name}, wall time", arguments.rounds, threaded)


if __name__ == "__main__":
    main()
