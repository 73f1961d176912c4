"""Times every model and every command on small and large logs. Linux only.

python -m benchmarks.suite --data DATA
python -m benchmarks.suite --log shop-6m --log shop-60m --model vsknn --no-commands
"""

import argparse
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from benchmarks.command_costs import command_costs, interface_costs, start_up_costs
from benchmarks.model_table import HEADING, Costs, growth
from benchmarks.processes import in_own_process
from nextclick.recommenders.registry import MODELS
from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.replaying.options import load_split

PUBLIC = {"rsc15-sample": "rsc15-sample/train.tsv.gz", "globo": "globo/clicks.parquet"}
SHOPS = {
    "shop-6m": (6_000_000, 30_000),
    "shop-6m-1m-items": (6_000_000, 2_000_000),  # about half of them are clicked
    "shop-60m": (60_000_000, 30_000),
}


def shop_file(name: str, folder: Path) -> Path:
    path = folder / f"{name}.parquet"
    if not path.exists():
        synthetic_shop(*SHOPS[name], days=30).to_frame().write_parquet(path)
    return path


def time_models(log: Path, models: list[str], limit: float, bundles: Path | None) -> dict[str, Costs]:
    from benchmarks.model_costs import model_costs  # loads torch, whose memory the timed commands would inherit

    split, costs = load_split(log, {}), {}
    print(f"{len(split.log):,} clicks on {len(split.log.item_ids):,} items, {split.size:,} of them replayed")
    print(HEADING)
    time.sleep(10)  # Polars gives its memory back gradually
    for name in models:
        costs[name] = model_costs(split, name, limit, bundles)
        print(f"{name:<10}{costs[name]}", flush=True)
    return costs


def show(rows: Iterable[str]) -> None:
    for row in rows:
        print(row, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, help="the folder of public datasets; without it, only synthetic shops")
    parser.add_argument("--log", action="append", choices=[*PUBLIC, *SHOPS])
    parser.add_argument("--model", action="append", choices=MODELS)
    parser.add_argument("--limit", type=float, default=20, help="CPU seconds after which an epoch's cost is projected")
    parser.add_argument("--folder", type=Path, help="keeps the synthetic shops between runs")
    for part in ("models", "commands", "kafka"):
        parser.add_argument(f"--{part}", action=argparse.BooleanOptionalAction, default=True)
    arguments = parser.parse_args()
    logs, models = arguments.log or [*(PUBLIC if arguments.data else ()), *SHOPS], arguments.model or list(MODELS)
    if not arguments.data and PUBLIC.keys() & logs:
        parser.error("the public logs need --data")

    costs = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name in logs:
            print(f"\n== {name}", flush=True)
            if name in PUBLIC:
                log, bundles = (arguments.data / PUBLIC[name]).resolve(), Path(scratch) / name
            else:
                log, bundles = in_own_process(shop_file, name, arguments.folder or Path(scratch)).resolve(), None
            if arguments.models:
                costs[name] = in_own_process(time_models, log, models, arguments.limit, bundles)
            if arguments.commands:
                show(command_costs(log, arguments.kafka))
            if arguments.commands and arguments.models and bundles:
                show(interface_costs(log, [bundles / model for model in models], arguments.kafka))
            if arguments.commands and name == "rsc15-sample":
                show(start_up_costs(log.parent))
    if "shop-6m" in costs and "shop-60m" in costs:
        print("\n== from 6M to 60M clicks")
        show(growth(costs["shop-6m"], costs["shop-60m"]))


if __name__ == "__main__":
    main()
