"""What learning live gains and costs: each network beside the same weights with `online=false`.

python -m benchmarks.online gain DATA globo -m gru4rec -m sasrec --bundles FOLDER
python -m benchmarks.online stall DATA globo -m gru4rec --bundles FOLDER

DATA holds the folders globo, yoochoose-1-64 and diginetica-slice. A model is fitted once and kept in FOLDER. Times
are the CPU time of one thread. `stall` gives the test clicks to the engine at 500 to each second of its clock.
"""

import argparse
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from time import process_time, thread_time

import numpy as np

from nextclick.simulator.models.bundle import Bundle
from nextclick.simulator.models.fitting import Resources, fit_bundle, start_engine
from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.protocol.split import Split
from nextclick.simulator.replaying.embedded import open_run, replay_whole
from nextclick.simulator.replaying.options import load_split
from nextclick.simulator.scoring.ranks import rank_gains

ONE_THREAD = Resources(1, "cpu")
RATE = 500
STALL_TICKS = 5


def split_of(data: Path, name: str) -> Split:
    if name == "globo":
        day = {"cut": "2017-10-16T03:00:00Z", "until": "2017-10-17T03:00:00Z", "exclude": "seen"}
        return load_split(data / name / "clicks.parquet", day)  # type: ignore[arg-type]
    return load_split(data / name / "train.tsv.gz", {"test": data / name / "test.tsv.gz"})


def fixed_and_learning(split: Split, model: str, path: Path) -> tuple[NamedModel, NamedModel]:
    if not path.exists():
        spec = NamedModel.of(model).spec.changing({"online": False})
        fit_bundle(split.history, NamedModel(model, spec), ONE_THREAD).save(path)
    fixed = Bundle.load(path)
    return NamedModel(model, fixed), NamedModel(model, replace(fixed, spec=NamedModel.of(model).spec))


def gain(split: Split, fixed: NamedModel, learning: NamedModel) -> None:
    ranks = []
    for title, model in (("online=false", fixed), ("learning", learning)):
        run = open_run(split, [model])
        started = process_time()
        result = replay_whole(run, split, [model], ONE_THREAD).models[model.name]
        seconds = process_time() - started
        graded = run.evidence.graded_lists()
        ranks.append(graded.ranks[model.name])
        print(f"{model.name}, {title}: HR {result.hr:.4f}, MRR {result.mrr:.4f}, {seconds:.1f} s", flush=True)
    for metric in ("hr", "mrr"):
        earned = rank_gains(split.rules.k)[metric]
        difference = graded.sample.mean(earned[ranks[1]] - earned[ranks[0]])
        print(f"  gain in {metric}: {difference.value:+.4f} ± {difference.margin:.4f}", flush=True)


def stall(split: Split, fixed: NamedModel, learning: NamedModel) -> None:
    per_tick = RATE * split.rules.tick // 1000
    count = min(split.size, STALL_TICKS * per_tick + 1)
    times = split.cut + np.arange(count) * 1000 // RATE
    for title, model in (("online=false", fixed), ("learning", learning)):
        engine = start_engine(split.history, [model], ONE_THREAD).engine
        stalls = []
        for first in range(0, count, per_tick):
            # A tick's first click makes the models learn. The others come together, to save time.
            for start, end in pairwise([first, first + 1, min(first + per_tick, count)]):
                clicks = split.events(split.first_seq + start, split.first_seq + end)._replace(times=times[start:end])
                started = thread_time()
                engine.step(clicks)
                if first and start == first:
                    stalls.append(f"{1000 * (thread_time() - started):.1f}")
        print(f"{model.name}, {title}: a tick's first click took {', '.join(stalls)} ms", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["gain", "stall"])
    parser.add_argument("data", type=Path)
    parser.add_argument("log", choices=["globo", "yoochoose-1-64", "diginetica-slice"])
    parser.add_argument("-m", "--model", action="append", required=True)
    parser.add_argument("--bundles", type=Path, required=True)
    options = parser.parse_args()
    split = split_of(options.data, options.log)
    measure = gain if options.measure == "gain" else stall
    for model in options.model:
        measure(split, *fixed_and_learning(split, model, options.bundles / f"{options.log}-{model}"))


if __name__ == "__main__":
    main()
