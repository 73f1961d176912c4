"""Trains and evaluates GRU4Rec beside the official PyTorch implementation, each on one thread, in CPU seconds.

python -m benchmarks.gru4rec DATA --official GRU4Rec_PyTorch_Official --preset a

DATA is a folder with train.tsv.gz and test.tsv.gz, whose columns are SessionId, ItemId and Time. The official code
is at github.com/hidasib/GRU4Rec_PyTorch_Official, and needs pandas. It draws negatives for 4,882 steps at a time, so
choose --epochs that use up most of its last draw.
"""

import argparse
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from statistics import median
from time import process_time
from typing import NamedTuple

import pandas as pd
import torch

from benchmarks.avx2 import hold_to_avx2
from benchmarks.races import Pass, race
from nextclick.recommenders.spec import ModelSpec
from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.models.fitting import Resources, fit_bundle
from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Split, split_log
from nextclick.simulator.replaying.embedded import evaluate
from nextclick.simulator.replaying.options import load_split

ONE_THREAD = Resources(threads=1, device="cpu")
SAME_NAMES = (
    *("loss", "batch_size", "learning_rate", "momentum", "dropout_p_embed", "dropout_p_hidden"),
    *("n_sample", "sample_alpha", "constrained_embedding", "embedding", "bpreg", "logq"),
)


class Trained(NamedTuple):
    fit_seconds: float
    evaluate: Callable[[], Pass]
    """Ours is a whole replay from the bundle. It makes a list at every click, a session's last included."""


def train_ours(model: str, split: Split) -> Trained:
    started = process_time()
    named_models = [NamedModel(model, fit_bundle(split.history, NamedModel.of(model), ONE_THREAD))]

    def replay() -> Pass:
        started = process_time()
        summary = evaluate(split, named_models, ONE_THREAD).models[model]
        return Pass(summary.queries, process_time() - started, summary.hr, summary.mrr)

    return Trained(process_time() - started, replay)


def train_official(model: str, data: Path, checkout: Path) -> Trained:
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(checkout))
    ours = ModelSpec.parse(model).parameters
    official = import_module("gru4rec_pytorch").GRU4Rec(
        layers=[ours["units"]] * ours["layers"],
        n_epochs=ours["epochs"],
        elu_param=ours["elu_param"] if ours["final_act"] == "elu" else 0,
        device=torch.device("cpu"),
        **{name: ours[name] for name in SAME_NAMES},
    )
    train, test = (pd.read_csv(data / f"{part}.tsv.gz", sep="\t") for part in ("train", "test"))
    # It hands torch a Series indexed by item, which only converts if there is an item 0.
    train["ItemId"], item_ids = pd.factorize(train["ItemId"])
    test["ItemId"] = item_ids.get_indexer(test["ItemId"])
    torch.set_num_threads(1)
    torch.optim.SGD([torch.zeros(1)]).step()  # the first optimiser imports much of torch, which is not training
    started = process_time()
    with redirect_stdout(sys.stderr):
        official.fit(train, compatibility_mode=False)

    def batch_eval() -> Pass:
        started = process_time()
        with redirect_stdout(sys.stderr):
            hr, mrr = import_module("evaluation").batch_eval(official, test)
        seconds = process_time() - started
        return Pass(len(test) - test["SessionId"].nunique(), seconds, float(hr[20]), float(mrr[20]))

    return Trained(process_time() - started, batch_eval)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--official", type=Path, required=True, help="a checkout of the official implementation")
    parser.add_argument("--preset", choices=["a", "b"], default="a", help="the settings that both train with")
    parser.add_argument("--rounds", type=int, default=5, help="of making the lists")
    parser.add_argument("--trainings", type=int, default=1, help="how many times each trains, taking turns")
    parser.add_argument("--epochs", type=int, help="in place of the preset's")
    parser.add_argument("--avx2", action="store_true", help="hold both to the instructions of an older processor")
    options = parser.parse_args()
    if options.avx2:
        hold_to_avx2()

    preset = f"gru4rec@{options.preset}"
    model = f"{preset}:epochs={options.epochs}" if options.epochs else preset
    split = load_split(options.data / "train.tsv.gz", {"test": options.data / "test.tsv.gz", "protocol": "published"})
    tiny = split_log(synthetic_shop(6000, items=200), Rules.of(protocol="published"))
    train_ours(f"{preset}:epochs=1", tiny).evaluate()  # loads the kernels
    turns = [
        {"official": train_official(model, options.data, options.official), model: train_ours(model, split)}
        for _ in range(options.trainings)
    ]

    print(f"Training, with torch on {torch.backends.cpu.get_cpu_capability()}")
    for name in turns[0]:
        seconds = median(turn[name].fit_seconds for turn in turns)
        ratio = median(turn["official"].fit_seconds / turn[name].fit_seconds for turn in turns)
        print(f"  {name:<22}{seconds:10.1f} s        {ratio:8.2f}x")
    race("Lists", options.rounds, {name: trained.evaluate for name, trained in turns[0].items()})


if __name__ == "__main__":
    main()
