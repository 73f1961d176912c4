"""An experiment's runs: one model with one seed on one fold. Each is saved as it ends."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl
from msgspec.structs import replace

from nextclick.errors import InputError
from nextclick.recommenders.spec import ModelSpec
from nextclick.simulator.experiments.grid.planning import FILE_OPTIONS, FoldSplitter
from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.protocol.split import Split
from nextclick.simulator.replaying.embedded import open_run, replay_whole
from nextclick.simulator.replaying.run import Run
from nextclick.simulator.runs.experiment import FORMAT_VERSION, ExperimentPlan, Fold
from nextclick.simulator.runs.summary import ModelSummary
from nextclick.simulator.scoring.metrics import EVERY_METRIC, figure_key
from nextclick.simulator.scoring.ranks import ranks_within
from nextclick.simulator.scoring.scoreboard import Scoreboard
from nextclick.simulator.scoring.steps import Step
from nextclick.simulator.stored import file_digest, read_versioned, whole_file, write_json

RUNS_FOLDER = "runs"


class RunRecord(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    model: str
    spec: ModelSpec
    fold: Fold
    figures: dict[str, float]
    """By `figure_key`."""
    fit_seconds: float
    replay_seconds: float
    ranks_digest: str
    """Of the Parquet file beside it, which has each graded list's `seq`, `session` and `rank`."""


class GridRun(NamedTuple):
    model: str
    spec: ModelSpec
    fold: Fold
    record_path: Path
    """Named by a digest of all that the run's figures depend on, so that no other run can pass for it."""

    @property
    def ranks_path(self) -> Path:
        return self.record_path.with_suffix(".parquet")

    def saved_record(self) -> RunRecord | None:
        """None unless both files are there and whole. A damaged run is simply made again."""
        try:
            record = read_versioned(self.record_path, RunRecord, FORMAT_VERSION, "run")
            return record if record.ranks_digest == file_digest(self.ranks_path) else None
        except (InputError, FileNotFoundError):
            return None


def runs_of(plan: ExperimentPlan, folder: Path) -> list[GridRun]:
    """In order of fold, model and seed."""
    # Files count by their contents and not by their paths, so the data may move.
    options = {name: value for name, value in plan.options.items() if name not in FILE_OPTIONS}
    setting = (options, plan.rules, plan.file_digests, plan.cutoffs, plan.versions)
    runs = []
    for number, fold in enumerate(plan.folds, 1):
        for name, model in plan.models.items():
            for spec in model.specs():
                identity = msgspec.json.encode([setting, fold, name, spec, model.source_digests], order="sorted")
                file = f"fold{number}-{hashlib.sha256(identity).hexdigest()[:16]}.json"
                runs.append(GridRun(name, spec, fold, folder / RUNS_FOLDER / file))
    return runs


def make_runs(plan: ExperimentPlan, runs: Sequence[GridRun], splitter: FoldSplitter, resources: Resources) -> None:
    for number, fold in enumerate(plan.folds, 1):
        on_this_fold = [run for run in runs if run.fold == fold]
        if on_this_fold:
            split = splitter.split(plan, fold)
            for run in on_this_fold:
                _make_run(run, split, plan.cutoffs, resources.within(f"fold {number}"))


class _CutoffScoreboards:
    """Grades the top of each list too, once for each cutoff."""

    def __init__(self, run: Run, cutoffs: Sequence[int]) -> None:
        start = run.scoreboard.standings().progress
        self._boards = {cutoff: Scoreboard(run.models, cutoff, run.vocabulary, start) for cutoff in cutoffs}

    def observe(self, step: Step, latencies: np.ndarray) -> None:
        for cutoff, board in self._boards.items():
            lists = np.ascontiguousarray(step.grades.lists[:, :, :cutoff])
            grades = replace(step.grades, lists=lists, ranks=ranks_within(step.grades.ranks, cutoff))
            board.observe(replace(step, grades=grades), latencies)

    def figures(self, model: str) -> dict[str, float]:
        results = {cutoff: ModelSummary.of(board.standings().scores[model]) for cutoff, board in self._boards.items()}
        return {
            figure_key(metric, cutoff): getattr(result, metric)
            for metric in EVERY_METRIC
            for cutoff, result in results.items()
        }


def _make_run(run: GridRun, split: Split, cutoffs: Sequence[int], resources: Resources) -> None:
    models = [NamedModel(run.model, run.spec)]
    replay = open_run(split, models)
    scoreboards = _CutoffScoreboards(replay, cutoffs)
    replay.observers.append(scoreboards)
    result = replay_whole(replay, split, models, resources).models[run.model]

    graded = replay.evidence.graded_lists()
    ranks = pl.DataFrame({"seq": graded.seqs, "session": graded.sample.sessions, "rank": graded.ranks[run.model]})
    with whole_file(run.ranks_path) as path:
        ranks.write_parquet(path)
    record = RunRecord(
        model=run.model,
        spec=run.spec,
        fold=run.fold,
        figures=scoreboards.figures(run.model),
        fit_seconds=result.fit_seconds,
        replay_seconds=result.replay_seconds,
        ranks_digest=file_digest(run.ranks_path),
    )
    write_json(run.record_path, record)  # last, since it is what marks the run as made
