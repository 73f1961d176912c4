"""The hybrid beside the other models, what each group of its signals adds, and what its queries cost.

python -m benchmarks.hybrid compare DATA yoochoose-1-64 --out FOLDER [-m MODEL]...
python -m benchmarks.hybrid ablate DATA yoochoose-1-64
python -m benchmarks.hybrid cost DATA yoochoose-1-64 [-m MODEL]...

DATA holds a folder for each study, and --items gives an item table. `ablate` grades validation days, which end before
the test period starts; the others replay the test period. Everything runs on one thread, and costs are CPU time.
"""

import argparse
import re
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nextclick.recommenders.hybrid.config import HybridConfig
from nextclick.recommenders.hybrid.model import Hybrid
from nextclick.recommenders.hybrid.parts import QUERIES_AT_ONCE
from nextclick.recommenders.hybrid.ranker import Ranker
from nextclick.recommenders.hybrid.rehearsal import ShortlistRecorder, learn_votes, rehearse
from nextclick.recommenders.hybrid.training import Examples, Standardisation, train_ranker
from nextclick.recommenders.kernels.ranking import empty_ranking
from nextclick.recommenders.registry import MODELS
from nextclick.simulator.engine.catalogue import Catalogue
from nextclick.simulator.models.fitting import Resources, context_for, start_engine
from nextclick.simulator.models.named import name_models
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.split import Split
from nextclick.simulator.replaying.embedded import evaluate
from nextclick.simulator.replaying.options import Options, load_split
from nextclick.simulator.runs.comparison import build_report
from nextclick.simulator.scoring.graded_engine import GradedEngine

ONE_THREAD = Resources(1)
PUBLISHED: Options = {"protocol": "published", "min_item_support": 1}
TUNED_STAN = "stan:k=1327,sample_size=786,lambda_spw=0.118,lambda_snh=0.0744,lambda_inh=3.69"
"""From `nextclick tune` on Globo: 40 trials, live, on the day before the test period."""


class Study(NamedTuple):
    log: str
    test: Options
    validation: Options
    rivals: dict[str, str]  # those that are not run with their defaults


def presets(name: str, gru: str) -> dict[str, str]:
    return {model: f"{model}@{name}" for model in ("sknn", "vsknn", "stan")} | {"gru4rec": gru, "bprmf": "bprmf@tuned"}


STUDIES = {
    "yoochoose-1-64": Study(
        "train.tsv.gz",
        {"protocol": "published", "test": "test.tsv.gz"},
        PUBLISHED | {"cut": "2014-09-28T02:00:00Z"},
        presets("rsc15", gru="gru4rec@a"),
    ),
    "diginetica-slice": Study(
        "train.tsv.gz",
        {"protocol": "published", "test": "test.tsv.gz"},
        PUBLISHED | {"cut": "2016-05-16T00:00:00Z"},
        presets("diginetica", gru="gru4rec@b"),
    ),
    "diginetica": Study(
        "train-item-views.csv.gz",
        PUBLISHED | {"cut": "2016-05-26T00:00:00Z"},
        PUBLISHED | {"cut": "2016-05-18T00:00:00Z", "until": "2016-05-26T00:00:00Z"},
        presets("diginetica", gru="gru4rec@b"),
    ),
    "ga4": Study(
        "events.parquet",
        {"cut": "2021-01-12T00:00:00Z", "until": "2021-01-20T00:00:00Z"},
        {"cut": "2021-01-05T00:00:00Z", "until": "2021-01-12T00:00:00Z"},
        {},
    ),
    "globo": Study(
        "clicks.parquet",
        {"cut": "2017-10-16T03:00:00Z", "until": "2017-10-17T03:00:00Z"},
        {"cut": "2017-10-15T03:00:00Z", "until": "2017-10-16T03:00:00Z"},
        {"stan": TUNED_STAN, "gru4rec": "gru4rec:epochs=2,patience=0"},
    ),
}


def compare(split: Split, models: list[str], out: Path) -> None:
    """Each model has a run folder of its own. One that is already in `out` is not run again."""
    for model in models:
        folder = out / re.sub(r"\W+", "-", model)
        if not folder.exists():
            evaluate(split, name_models([model]), ONE_THREAD, folder)
    (comparison,) = build_report(sorted(out.iterdir())).comparisons
    for name, result in sorted(comparison.models.items(), key=lambda entry: -entry[1].mrr):
        behind = result.differences.get("mrr")
        difference = f"{behind.value:+.4f} ± {behind.margin:.4f}" if behind else "best"
        print(f"HR {result.hr:.4f}  MRR {result.mrr:.4f}  {difference:>17}  {name}")
    print(comparison.verdict.headline)


def ablate(split: Split, config: HybridConfig) -> None:
    """Trains a ranker without each group of signals in turn, if the log has it. The candidates stay the same."""
    history = split.history
    known = history.as_update()
    catalogue = Catalogue(history)
    context = context_for(history, catalogue, ONE_THREAD, "hybrid")
    votes = learn_votes(known, config, context)
    training = rehearse(known, config, votes, context)
    assert training, "the history is too short"
    recorder = ShortlistRecorder(config, votes, room=split.size)
    recorder.fit(known, context)
    engine = GradedEngine(history, known, {"recorder": recorder}, catalogue)
    graded = np.concatenate([engine.step(clicks).grades.clicks for clicks, _ in batches(split)])
    test = recorder.examples(graded["asked"], graded["target"])
    print(f"{len(graded):,} lists; the target is a candidate in {len(test.rows) / len(graded):.1%}")
    is_usable = Standardisation.of(training, recorder.parts.usable_on(known)).gain[0] > 0
    groups = [group for group, rows in recorder.parts.rows.items() if is_usable[rows].any()]
    for group in ["nothing", *groups]:
        is_used = is_usable & ~recorder.parts.mask_of(group)
        ranks = ranks_of(train_ranker(training, is_used, config, context.progress), test)
        print(f"HR {len(ranks) / len(graded):.4f}  MRR {(1 / ranks).sum() / len(graded):.4f}  without {group}")


def ranks_of(ranker: Ranker, examples: Examples, k: int = 20) -> np.ndarray:
    """Of the clicked candidates that make the top k."""
    ranks = []
    for first in range(0, len(examples.rows), QUERIES_AT_ONCE):
        some = slice(first, first + QUERIES_AT_ONCE)
        shortlists, clicked = examples.shortlists.take(examples.rows[some]), examples.clicked[some]
        ranker.rank(shortlists, ranking := empty_ranking(len(clicked), k))
        ranks.append(np.nonzero(ranking.items == np.take_along_axis(shortlists.candidates, clicked[:, None], 1))[1] + 1)
    return np.concatenate(ranks)


def cost(split: Split, models: list[str]) -> None:
    """The models take turns at each batch. A hybrid's parts are timed within it."""
    engines = {model: start_engine(split.history, name_models([model]), ONE_THREAD).engine for model in models}
    seconds: dict[str, Counter[str]] = {model: Counter() for model in models}
    for model, engine in engines.items():
        if isinstance(hybrid := engine.models[model], Hybrid):
            parts = hybrid.parts
            time_calls(parts.knn, ["learn", "recommend"], seconds[model], "kNN")
            time_calls(parts, ["walks"], seconds[model], "walks")
            time_calls(parts.transitions, ["learn", "describe"], seconds[model], "transitions")
            if parts.gru:
                time_calls(parts.gru, ["vectors", "propose", "describe"], seconds[model], "GRU")
        time_calls(engine, ["step"], seconds[model], "all")
    for clicks, _ in batches(split):
        for engine in engines.values():
            engine.step(clicks)
    for model, spent in seconds.items():
        costs = ", ".join(f"{part} {total / split.size * 1e6:.1f}" for part, total in spent.most_common())
        print(f"{model}, microseconds per query: {costs}")


def time_calls(owner: object, methods: list[str], seconds: Counter[str], label: str) -> None:
    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            started = time.process_time()
            result = method(*arguments)
            seconds[label] += time.process_time() - started
            return result

        return call

    for name in methods:
        setattr(owner, name, timed(getattr(owner, name)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["compare", "ablate", "cost"])
    parser.add_argument("data", type=Path)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("-m", "--model", action="append", help="a MODEL or a bundle, in place of the usual ones")
    parser.add_argument("--out", type=Path, default=Path("runs/hybrid"), help="for the run folders of `compare`")
    parser.add_argument("--items", type=Path, help="an item table, for its categories")
    parser.add_argument("--gru", choices=["scores", "none"], default="scores", help="the hybrid's, for `ablate`")
    arguments = parser.parse_args()

    folder, study = arguments.data / arguments.study, STUDIES[arguments.study]
    options = study.validation if arguments.job == "ablate" else study.test
    options = options | {"items": arguments.items}
    split = load_split(folder / study.log, options | {"test": folder / options["test"] if "test" in options else None})
    if arguments.job == "compare":
        compare(
            split, arguments.model or [study.rivals.get(name, name) for name in MODELS], arguments.out / folder.name
        )
    elif arguments.job == "ablate":
        ablate(split, HybridConfig(gru=arguments.gru))
    else:
        cost(split, arguments.model or ["hybrid", "hybrid:gru=none", "gru4rec:epochs=1,patience=0"])


if __name__ == "__main__":
    main()
