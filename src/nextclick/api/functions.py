"""One function per command. Each calls the command's job, and makes a table of its result."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Unpack

import msgspec
import polars as pl

from nextclick.api.keywords import with_keywords
from nextclick.api.results import ReplayResult, Result
from nextclick.forks import refused_after_fork
from nextclick.jobs.caller import Caller
from nextclick.jobs.experiment import Study, run_experiment
from nextclick.jobs.inspect import Inspection, inspect_log
from nextclick.jobs.replay import replayed
from nextclick.jobs.report import report_runs
from nextclick.jobs.reproduce import reproduce_table
from nextclick.jobs.staleness import report_staleness
from nextclick.jobs.train import train_bundle
from nextclick.options.experiments import (
    ExperimentOptions,
    ReportOptions,
    ReproduceOptions,
    StalenessOptions,
    TuneOptions,
)
from nextclick.options.replays import InspectOptions, ReplayOptions, TrainOptions
from nextclick.options.stress import StressOptions
from nextclick.simulator.experiments.reproduce import Reproduction
from nextclick.simulator.models.named import Model, Models
from nextclick.simulator.reading.reader import Source
from nextclick.simulator.reports.experiment_page import conclusion
from nextclick.simulator.reports.leaderboard import grading_notes, partial_notes
from nextclick.simulator.reports.staleness_page import advice
from nextclick.simulator.runs.comparison import Report
from nextclick.simulator.runs.experiment import Experiment
from nextclick.simulator.runs.staleness import Staleness
from nextclick.simulator.scoring.metrics import EVERY_METRIC
from nextclick.streams.load.options import Load, Target

if TYPE_CHECKING:
    from nextclick.simulator.experiments.tune import Tuning
    from nextclick.streams.load.results.trial import StressResult

_CALLER = Caller(announce=logging.getLogger("nextclick").info)


@refused_after_fork
@with_keywords
def inspect(log: Source, **options: Unpack[InspectOptions]) -> Result[Inspection]:
    """How a log is read and what it holds. The table has its counts."""
    inspection = inspect_log(log, options)
    figures = {
        name: value for name, value in msgspec.structs.asdict(inspection).items() if isinstance(value, int | float)
    }
    table = pl.DataFrame([figures]).drop("format_version")
    return Result(table, inspection, (*inspection.notes, inspection.cut_reason))


@refused_after_fork
@with_keywords
def replay(log: Source, models: Model | Models, **options: Unpack[ReplayOptions]) -> ReplayResult:
    """Fits the models on the log's history, replays the rest and grades every list. The table has a row per model.

    An interrupt ends the replay early, with `summary.partial` set.
    """
    temporary = None
    if not (folder := options.get("out")):
        temporary = TemporaryDirectory(prefix="nextclick-run-")
        folder = temporary.name
    with replayed(log, _listed(models), {**options, "out": folder}, _CALLER) as summary:
        rows = [
            {"model": name, "lists": model.predictions, **{metric: getattr(model, metric) for metric in EVERY_METRIC}}
            for name, model in summary.models.items()
        ]
    notes = (
        *partial_notes(summary),
        summary.verdict.headline,
        *summary.verdict.reasons,
        f"Rules: {summary.describe_rules()}.",
        *grading_notes(summary),
        *summary.notes,
    )
    return ReplayResult(pl.DataFrame(rows), summary, notes, Path(folder), temporary)


@refused_after_fork
@with_keywords
def train(log: Source, model: Model, out: str | Path, **options: Unpack[TrainOptions]) -> Path:
    """Fits a model on the log's history and saves it. The bundle's path can be used wherever a model can."""
    train_bundle(log, model, Path(out), options, _CALLER)
    return Path(out)


@refused_after_fork
@with_keywords
def report(*runs: str | Path | ReplayResult, **options: Unpack[ReportOptions]) -> Result[Report]:
    """Compares runs. The table has each model's intervals and paired differences, overall and by group of clicks."""
    document = report_runs([run.folder if isinstance(run, ReplayResult) else run for run in runs], options)
    verdicts = [comparison.verdict for comparison in document.figures.comparisons]
    notes = tuple(line for verdict in verdicts for line in (verdict.headline, *verdict.reasons))
    return Result(document.table, document.figures, notes)


@refused_after_fork
@with_keywords
def experiment(study: Study, **options: Unpack[ExperimentOptions]) -> Result[Experiment]:
    """Runs a study, from a TOML file or a dict. The table has a row per model, metric and cutoff."""
    with TemporaryDirectory(prefix="nextclick-experiment-") as temporary:
        document = run_experiment(study, Path(options.get("out") or temporary), options, _CALLER)
    callout = conclusion(document.figures)
    return Result(document.table, document.figures, (callout.headline, *callout.sentences, document.page.subtitle))


@refused_after_fork
@with_keywords
def staleness(log: Source, models: Model | Models, **options: Unpack[StalenessOptions]) -> Result[Staleness]:
    """Grades each model at several ages, and live, on the same clicks. The table has a row per model and age."""
    document = report_staleness(log, _listed(models), options, _CALLER)
    return Result(document.table, document.figures, tuple(advice(document.figures).sentences))


@refused_after_fork
@with_keywords
def tune(log: Source, model: str, **options: Unpack[TuneOptions]) -> "Result[Tuning]":
    """Searches a model's parameters before the cut. The table has the trials, best first; see `summary.model`."""
    from nextclick.jobs.tune import tune_on_log  # Optuna is slow to import

    tuning = tune_on_log(log, model, options, _CALLER)
    table = pl.DataFrame(msgspec.to_builtins(tuning.trials)).sort(tuning.metric, descending=True, maintain_order=True)
    return Result(table, tuning, (f"Graded on {tuning.validation_start} to {tuning.validation_end}.",))


@refused_after_fork
@with_keywords
def reproduce(
    study: str, log: Source, models: str | Sequence[str] = (), **options: Unpack[ReproduceOptions]
) -> Result[Reproduction]:
    """Runs a published table again. The table has a row per model and metric."""
    reproduction = reproduce_table(study, log, [models] if isinstance(models, str) else models, options, _CALLER)
    rows = [
        (model, metric, figure, row.ours[metric], row.difference[metric], row.live and row.live[metric])
        for model, row in reproduction.models.items()
        for metric, figure in row.published.items()
    ]
    table = pl.DataFrame(rows, ["model", "metric", "published", "ours", "difference", "live"], orient="row")
    return Result(table, reproduction, tuple(reproduction.notes))


@refused_after_fork
@with_keywords
def stress(
    log: Source, target: Target, load: Load | None = None, **options: Unpack[StressOptions]
) -> "Result[StressResult]":
    """Load-tests a model or a service. The table has a row per stretch of time; see `summary.verdict`."""
    from nextclick.jobs.stress import stress_target  # its HTTP client is slow to import
    from nextclick.streams.load.results.wording import headline

    result = stress_target(log, target, load or Load(), options, _CALLER)
    table = pl.DataFrame(msgspec.to_builtins(result.windows), infer_schema_length=None).unnest("latency_ms")
    return Result(table, result, (headline(result), *result.notes))


def _listed(models: Model | Models) -> Models:
    return models if isinstance(models, Sequence | Mapping) and not isinstance(models, str) else [models]
