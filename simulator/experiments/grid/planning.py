"""From a study file to a plan. Every fold and model is checked before the first is fitted."""

import glob
import sys
from pathlib import Path
from typing import Any, cast

from nextclick.errors import InputError
from nextclick.options.declaration import only
from nextclick.options.log import Options
from nextclick.recommenders.registry import MODELS
from nextclick.recommenders.spec import model_class
from nextclick.simulator.events.log import Log
from nextclick.simulator.events.times import DAY, format_duration, format_time, parse_time
from nextclick.simulator.experiments.grid.plugin_sources import source_digests
from nextclick.simulator.experiments.grid.study_file import StudyFile
from nextclick.simulator.models.labels import is_folder
from nextclick.simulator.models.named import NamedModel, name_models
from nextclick.simulator.protocol.cut import DEFAULT_TEST_DAYS
from nextclick.simulator.protocol.plan import versions
from nextclick.simulator.protocol.split import Split
from nextclick.simulator.reading.reader import read_log
from nextclick.simulator.replaying.options import load_split, read_options_of, rules_of
from nextclick.simulator.runs.experiment import ExperimentPlan, Fold, PlannedModel
from nextclick.simulator.stored import file_digest

DEFAULT_FOLDS = 5
FILE_OPTIONS = ("test", "items")


class FoldSplitter:
    """Reads the log once, and cuts it as `replay` would."""

    def __init__(self, log: str, options: dict[str, Any]) -> None:
        self._options = cast(Options, options)
        self._log: Log = read_log(log, read_options_of(self._options), gap=rules_of(self._options).gap)

    def last(self) -> Split:
        """The test period that the options give."""
        return load_split(self._log, self._options)

    def between(self, cut: str, until: str) -> Split:
        return load_split(self._log, {**self._options, "test_days": None, "cut": cut, "until": until})

    def split(self, plan: ExperimentPlan, fold: Fold) -> Split:
        split = self.last() if fold == plan.folds[-1] else self.between(fold.cut, str(fold.until))
        if split.log.digest != fold.log_digest:
            raise InputError(f"{plan.log} has changed since the experiment began")
        return split


def plan_experiment(study: StudyFile, home: Path) -> tuple[ExperimentPlan, FoldSplitter]:
    """`home` is the study file's folder. Paths and plug-ins are looked for there, and in the current folder."""
    models = _plan_models(study, home)
    cutoffs = sorted(set(study.cutoffs or [rules_of(only(Options, study.options)).k]))
    options: dict[str, Any] = {"k": cutoffs[-1], **only(Options, study.options)}
    if options["k"] < cutoffs[-1]:
        raise InputError(f"lists of k = {options['k']} items cannot be graded at a cutoff of {cutoffs[-1]}")
    files = {name: _located(options[name], home) for name in FILE_OPTIONS if name in options}
    options |= files
    n_folds = study.folds or (1 if "test" in options else DEFAULT_FOLDS)
    if "test" in options and n_folds > 1:
        raise InputError("a test file is one fold: leave out either test or folds")

    log = _located(study.log, home)
    splitter = FoldSplitter(log, options)
    last = splitter.last()
    last.require_test_clicks()
    plan = ExperimentPlan(
        log=log,
        options=options,
        rules=last.rules,
        file_digests={name: _digests_of(path) for name, path in files.items()},
        folds=[*_earlier_folds(splitter, last, options, n_folds), _fold_of(last, options.get("until"))],
        models=models,
        baseline=(study.baseline or next(iter(models))).strip(),
        metrics=list(dict.fromkeys(study.metrics)),
        cutoffs=cutoffs,
        notes=tuple(note.replace("The cut is", "The last fold's cut is") for note in last.log.notes),
        versions=versions(),
    )
    return plan, splitter


def _plan_models(study: StudyFile, home: Path) -> dict[str, PlannedModel]:
    if str(home.absolute()) not in sys.path:
        sys.path.append(str(home.absolute()))
    located = {
        label: str(home / model) if model not in MODELS and is_folder(str(home / model)) else model
        for label, model in study.models.items()
    }
    return {model.name: _plan_model(model, study.seeds) for model in name_models(located)}


def _plan_model(model: NamedModel, n_seeds: int) -> PlannedModel:
    """A bundle stands for its model and parameters. Seeds count up from the model's own."""
    spec = model.spec
    seeds = []
    if "seed" in spec.parameters:
        first = spec.parameters["seed"] or 0
        seeds = list(range(first, first + n_seeds))
        spec.changing({"seed": seeds[-1]})  # refuses one that is out of the model's range
    digests = {} if spec.is_built_in else source_digests(model_class(spec.name))
    return PlannedModel(spec=spec, seeds=seeds, source_digests=digests)


def _located(path: str, home: Path) -> str:
    beside = home / Path(path).expanduser()
    return str(beside) if beside.exists() or glob.glob(str(beside)) else path  # noqa: PTH207


def _digests_of(source: str) -> list[str]:
    """Of a file, or of each file of a folder or glob."""
    path = Path(source).expanduser()
    if path.is_file():
        return [file_digest(path)]
    files = path.rglob("*") if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    return [file_digest(file) for file in sorted(files) if file.is_file()]


def _earlier_folds(splitter: FoldSplitter, last: Split, options: dict[str, Any], n_folds: int) -> list[Fold]:
    """They are as long as the last, and each ends where the next begins."""
    if "cut" in options:
        end = parse_time(options["until"]) if "until" in options else int(last.log.times.max()) + 1
        length = end - last.cut
    else:
        length = round(options.get("test_days", DEFAULT_TEST_DAYS) * DAY)
    start = int(last.log.times.min())
    first_cut = last.cut - (n_folds - 1) * length
    if n_folds > 1 and first_cut <= start:
        raise InputError(
            f"{n_folds} folds of {format_duration(length)} leave no history: the first would begin at "
            f"{format_time(first_cut)}, and the log begins at {format_time(start)}; give fewer folds or test-days"
        )
    folds = []
    for number in range(n_folds - 1):
        cut = first_cut + number * length
        until = format_time(cut + length)
        try:
            split = splitter.between(format_time(cut), until)
            split.require_test_clicks()
        except InputError as error:
            raise InputError(f"fold {number + 1}, up to {until}: {error}") from None
        folds.append(_fold_of(split, until))
    return folds


def _fold_of(split: Split, until: str | None) -> Fold:
    return Fold(
        cut=format_time(split.cut),
        until=until,
        history_clicks=split.first_seq,
        replayed_clicks=split.size,
        log_digest=split.log.digest,
    )
