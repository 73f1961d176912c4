"""Trains and evaluates GRU4Rec beside the official PyTorch implementation, each on one thread, in CPU seconds.

python -m benchmarks.gru4rec DATA --official GRU4Rec_PyTorch_Official --preset a

DATA is a folder with train.tsv.gz and test.tsv.gz, whose columns are SessionId, ItemId and Time. The official code
is at github.com/hidasib/GRU4Rec_PyTorch_Official, and needs pandas.
"""

import argparse
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from time import process_time
from typing import NamedTuple

import pandas as pd
import torch

from nextclick.recommenders.spec import ModelSpec
from nextclick.simulator.entrants import Entrant
from nextclick.simulator.fitting import Resources, fit_bundle
from nextclick.simulator.logs.synthetic import synthetic_shop
from nextclick.simulator.options import load_split
from nextclick.simulator.replay import evaluate
from nextclick.simulator.rules import Rules
from nextclick.simulator.split import Split, split_log

ONE_THREAD = Resources(threads=1, device="cpu")
SAME_NAMES = (
    *("loss", "batch_size", "learning_rate", "momentum", "dropout_p_embed", "dropout_p_hidden"),
    *("n_sample", "sample_alpha", "constrained_embedding", "embedding", "bpreg", "logq"),
)


class Result(NamedTuple):
    hr: float
    mrr: float
    fit_seconds: float
    list_seconds: float
    """For the whole test set. Ours include the engine, and the lists after last clicks, which nobody grades."""


def run_ours(model: str, split: Split) -> Result:
    started = process_time()
    bundle = fit_bundle(split.history, Entrant.of(model), ONE_THREAD)
    fitted = process_time()
    summary = evaluate(split, [Entrant(model, bundle)], ONE_THREAD).models[model]
    return Result(summary.hr, summary.mrr, fitted - started, process_time() - fitted)


def run_official(model: str, data: Path, checkout: Path) -> Result:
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
    with redirect_stdout(sys.stderr):
        started = process_time()
        official.fit(train, compatibility_mode=False)
        fitted = process_time()
        hr, mrr = import_module("evaluation").batch_eval(official, test)
    return Result(float(hr[20]), float(mrr[20]), fitted - started, process_time() - fitted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--official", type=Path, required=True, help="a checkout of the official implementation")
    parser.add_argument("--preset", choices=["a", "b"], default="a", help="the settings that both train with")
    options = parser.parse_args()

    preset = f"gru4rec@{options.preset}"
    split = load_split(options.data / "train.tsv.gz", {"test": options.data / "test.tsv.gz", "protocol": "published"})
    run_ours(
        f"{preset}:epochs=1", split_log(synthetic_shop(6000, items=200), Rules.of(protocol="published"))
    )  # compile
    results = {model: run_ours(model, split) for model in (preset, "gru4rec")}
    results["official"] = official = run_official(preset, options.data, options.official)

    print(f"{'':12}{'HR@20':>8}{'MRR@20':>8}{'fit, s':>9}{'faster':>8}{'lists, s':>10}{'faster':>8}")
    for name, (hr, mrr, fit, lists) in results.items():
        fit_ratio, list_ratio = official.fit_seconds / fit, official.list_seconds / lists
        print(f"{name:12}{hr:8.4f}{mrr:8.4f}{fit:9.1f}{fit_ratio:7.1f}x{lists:10.2f}{list_ratio:7.1f}x")


if __name__ == "__main__":
    main()
