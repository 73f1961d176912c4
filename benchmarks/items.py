"""What an item table costs a query.

python -m benchmarks.items --data DATA/yoochoose-1-64 -m stan@rsc15 -m vsknn@rsc15

For each share, that share of the items is drawn at random and made unavailable. The engines take turns batch by batch,
so that they share the machine's noise. Figures are CPU time on one thread, from a batch of clicks to its grades.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from time import process_time

import numpy as np
import polars as pl

from nextclick.simulator.events.item_table import ItemTable
from nextclick.simulator.models.fitting import Resources, fit_bundle, start_engine
from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.split import Split
from nextclick.simulator.replaying.options import load_split

ONE_THREAD = Resources(1, "cpu")


def with_unavailable(split: Split, share: float) -> Split:
    ids = split.log.item_ids
    rows = pl.DataFrame({"item": ids, "available": np.random.default_rng(0).random(len(ids)) >= share})
    return replace(split, log=replace(split.log, item_table=ItemTable.of(rows)))


def microseconds_per_query(splits: list[Split], model: str) -> np.ndarray:
    fitted = [NamedModel(model, fit_bundle(splits[0].history, NamedModel.of(model), ONE_THREAD))]
    engines = [start_engine(split.history, fitted, ONE_THREAD).engine for split in splits]
    seconds = np.zeros(len(engines))
    queries = 0
    for turn, (clicks, _) in enumerate(batches(splits[0], size=2048)):
        for index in np.roll(np.arange(len(engines)), turn):
            started = process_time()
            engines[index].step(clicks)
            seconds[index] += (process_time() - started) * (turn > 0)  # the first batch loads kernels
        queries += clicks.n_clicks * (turn > 0)
    return 1e6 * seconds / queries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="a folder with train.tsv.gz and test.tsv.gz")
    parser.add_argument("-m", "--model", action="append", required=True)
    parser.add_argument("--shares", type=float, nargs="+", default=[0.1, 0.3, 0.5, 0.99])
    parser.add_argument("--frozen", action="store_true")
    arguments = parser.parse_args()

    options = {"test": arguments.data / "test.tsv.gz", "frozen": arguments.frozen}
    split = load_split(arguments.data / "train.tsv.gz", options)
    splits = [split, *(with_unavailable(split, share) for share in arguments.shares)]
    for model in arguments.model:
        plain, *others = microseconds_per_query(splits, model)
        ratios = [f"{share:.0%} {cost / plain:.2f}x" for share, cost in zip(arguments.shares, others, strict=True)]
        print(f"{model}: {plain:.1f} µs a query with no table; unavailable: {', '.join(ratios)}", flush=True)


if __name__ == "__main__":
    main()
