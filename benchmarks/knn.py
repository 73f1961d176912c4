"""The kNN models through the whole engine, beside another checkout of nextclick, Serenade and session-rec.

    python -m benchmarks.knn DATA/yoochoose-1-64 --against CHECKOUT
    python -m benchmarks.knn shop-6000000 --threads 2
    python -m benchmarks.knn DATA/yoochoose-1-64 --serenade TIMER --session-rec CHECKOUT
    python -m benchmarks.knn DATA/rsc15-sample --first-run --against CHECKOUT

Ours is everything from a batch of clicks to the scoreboard; a peer's is its prediction function alone. One-thread
figures are CPU time. The contenders take turns, and each figure is the median over the rounds.
"""

import argparse
import hashlib
import re
import subprocess
import tempfile
import time
from contextlib import ExitStack
from functools import cache, partial
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.checkouts import THIS_CHECKOUT, calls_in, environment_of
from benchmarks.engines import batches, engine_and_run, split_of
from benchmarks.processes import NEXTCLICK
from benchmarks.races import Pass, race

MODELS = ("sknn", "vsknn", "stan", "vstan")
SIZES = ((100, 1000), (500, 5000))
VSKNN = {size: "vsknn@rsc15:k={},sample_size={}".format(*size) for size in SIZES}
STAN = "stan@rsc15"

Rules = dict[str, Any]


def replay(data: str, rules: Rules, model: str, threads: int, n_batches: int | None, by_wall: bool) -> tuple[Pass, str]:
    """Also gives a digest of all the lists."""
    split = _split(data, **rules)
    engine, run = engine_and_run(split, model, threads)
    clock = time.perf_counter if by_wall else time.process_time
    digest = hashlib.sha256()
    seconds = 0.0
    for clicks, due in islice(batches(split), n_batches):
        started = clock()
        step = engine.step(clicks)
        run.observe(step, time.monotonic() - due)
        seconds += clock() - started
        digest.update(step.lists.tobytes())
    score = run.scoreboard.standings().scores[model]
    targets = score.predictions + getattr(engine.progress, "reloads", 0)  # the peers count a reload as a miss
    return Pass(score.queries, seconds, score.sums["hr"] / targets, score.sums["mrr"] / targets), digest.hexdigest()


_split = cache(split_of)


def ours(data: str, rules: Rules, model: str, threads: int = 1, n_batches: int | None = None, by_wall=False) -> Pass:
    return replay(data, rules, model, threads, n_batches, by_wall)[0]


def race_checkouts(arguments: argparse.Namespace, rules: Rules) -> None:
    rules = rules | {"exclude": "none"}  # the one rule under which 0.1.0 makes the same lists
    with ExitStack() as stack:
        checkouts = [*arguments.against, THIS_CHECKOUT]
        calls = {its.name: stack.enter_context(calls_in(its, "benchmarks.knn")) for its in checkouts}
        digests: set[str] = set()

        def turn(name: str, model: str, n_batches: int | None = arguments.batches) -> Pass:
            result, digest = calls[name]("replay", arguments.data, rules, model, 1, n_batches, False)
            digests.add(digest)
            return Pass(*result)

        for name in calls:
            turn(name, arguments.model[0], 1)  # loads the kernels
        for model in arguments.model:
            digests.clear()
            race(f"{model}, live", arguments.rounds, {name: partial(turn, name, model) for name in calls})
            print("  the same lists" if len(digests) == 1 else "  THE LISTS DIFFER")


def race_threads(arguments: argparse.Namespace, rules: Rules) -> None:
    for model in arguments.model:
        timed = partial(ours, arguments.data, rules, model, n_batches=arguments.batches, by_wall=True)
        contenders = {f"{n} thread(s)": partial(timed, n) for n in (1, arguments.threads)}
        race(f"{model}, live, wall time", arguments.rounds, contenders)


def race_serenade(arguments: argparse.Namespace, rules: Rules) -> None:
    from benchmarks.peers import serenade  # not at the top, since 0.1.0 cannot import it

    frozen = rules | {"protocol": "published", "exclude": "last"}
    for size, model in VSKNN.items():
        with serenade(arguments.serenade, _split(arguments.data, **frozen), *size) as theirs:
            contenders = {
                "Serenade": theirs,
                "nextclick, frozen": partial(ours, arguments.data, frozen, model),
                "nextclick, live": partial(ours, arguments.data, rules, model),
            }
            race(f"{model}, current item excluded", arguments.rounds, contenders)


def race_session_rec(arguments: argparse.Namespace, rules: Rules) -> None:
    from benchmarks.peers import session_rec_stan
    from nextclick.recommenders.spec import ModelSpec

    published = rules | {"protocol": "published"}
    split = _split(arguments.data, **published)
    theirs = partial(session_rec_stan, arguments.session_rec, split, ModelSpec.parse(STAN).parameters, arguments.every)
    race(STAN, 1, {"session-rec (sampled)": theirs, "nextclick": partial(ours, arguments.data, published, STAN)})


def first_run_seconds(checkout: Path, data: Path) -> float:
    """The wall time of `nextclick replay -m stan` with an empty kernel cache."""
    with tempfile.TemporaryDirectory() as folder:
        command = [*NEXTCLICK, "replay", data / "train.tsv.gz", "--test", data / "test.tsv.gz", "-m", "stan"]
        environment = environment_of(checkout) | {"NUMBA_CACHE_DIR": folder}
        started = time.perf_counter()
        subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
        return time.perf_counter() - started


def race_first_runs(arguments: argparse.Namespace) -> None:
    checkouts = [*arguments.against, THIS_CHECKOUT]
    data = Path(arguments.data).resolve()
    rounds = [[first_run_seconds(checkout, data) for checkout in checkouts] for _ in range(arguments.rounds)]
    print("The first STAN replay, wall time")
    for place, checkout in enumerate(checkouts):
        seconds = median(times[place] for times in rounds)
        share = median(times[place] / times[0] for times in rounds)
        print(f"  {checkout.name:<22}{seconds:10.1f} s {share:8.2f} of the first")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", help="a log, a folder with train.tsv.gz and test.tsv.gz, or shop-CLICKS")
    parser.add_argument("--cut", help="by default the test file, or the last day")
    parser.add_argument("--against", type=Path, nargs="*", default=[], help="other checkouts")
    parser.add_argument("--threads", type=int, help="compare so many threads with one")
    parser.add_argument("--model", "-m", action="append", help="for those two; by default all four")
    parser.add_argument("--batches", type=int, help="for those two: stop after so many, of 8,192 clicks")
    parser.add_argument("--first-run", action="store_true", help="time whole commands with an empty kernel cache")
    parser.add_argument("--serenade", type=Path, help="the timing program that benchmarks/peers.py describes")
    parser.add_argument("--session-rec", type=Path, help="a checkout of session-rec")
    parser.add_argument("--every", type=int, default=10, help="session-rec answers every n-th test session")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    arguments.model = arguments.model or MODELS
    rules = {"cut": arguments.cut} if arguments.cut else {}

    with tempfile.TemporaryDirectory() as folder:
        if shop := re.fullmatch(r"shop-(\d+)", arguments.data):
            arguments.data = write_shop(int(shop[1]), Path(folder))
        if arguments.first_run:
            race_first_runs(arguments)
        else:
            run_races(arguments, rules)


def write_shop(clicks: int, folder: Path) -> str:
    from nextclick.simulator.events.synthetic import synthetic_shop

    path = folder / "shop.parquet"
    synthetic_shop(clicks, items=30_000, days=30).to_frame().write_parquet(path)
    return str(path)


def run_races(arguments: argparse.Namespace, rules: Rules) -> None:
    ours(arguments.data, rules, arguments.model[0], n_batches=1)  # loads the kernels
    if arguments.against or not (arguments.threads or arguments.serenade or arguments.session_rec):
        race_checkouts(arguments, rules)
    if arguments.threads:
        race_threads(arguments, rules)
    if arguments.serenade:
        race_serenade(arguments, rules)
    if arguments.session_rec:
        race_session_rec(arguments, rules)


if __name__ == "__main__":
    main()
