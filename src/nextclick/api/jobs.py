"""One function per command. Keyword arguments are the command's options, with `_` for `-`."""

import logging
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Unpack

import msgspec
import polars as pl

from nextclick.api.results import ReplayResult, Result
from nextclick.forks import refused_after_fork
from nextclick.jobs.inspect import Inspection, inspect_log
from nextclick.jobs.replay import Launch, replayed
from nextclick.jobs.train import train_bundle
from nextclick.simulator.events.times import parse_duration
from nextclick.simulator.experiments.reproduce import Reproduction, reproduce_study
from nextclick.simulator.experiments.staleness import measure_staleness
from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.models.named import Model
from nextclick.simulator.reading.reader import Source
from nextclick.simulator.replaying.options import Options, load_split
from nextclick.simulator.reports.export import export, export_paths
from nextclick.simulator.reports.leaderboard import partial_notes, reload_notes
from nextclick.simulator.reports.report_page import report_page
from nextclick.simulator.reports.staleness_page import advice, staleness_page
from nextclick.simulator.runs.comparison import Report, build_report
from nextclick.simulator.runs.staleness import Staleness
from nextclick.simulator.scoring.metrics import DECIDING, EVERY_METRIC, Metric
from nextclick.streams.kafka.deployment import Deployment
from nextclick.streams.listening import LOOPBACK
from nextclick.streams.load.options import Load, Target

if TYPE_CHECKING:
    from nextclick.simulator.experiments.tune import Tuning
    from nextclick.streams.load.results.trial import StressResult

_announce = logging.getLogger("nextclick").info


@refused_after_fork
def inspect(log: Source, **options: Unpack[Options]) -> Result[Inspection]:
    """How a log is read and what it holds. The table has its counts."""
    inspection = inspect_log(log, options)
    figures = {
        name: value for name, value in msgspec.structs.asdict(inspection).items() if isinstance(value, int | float)
    }
    table = pl.DataFrame([figures]).drop("format_version")
    return Result(table, inspection, (*inspection.notes, inspection.cut_reason))


@refused_after_fork
def replay(
    log: Source,
    models: Model | Sequence[Model],
    *,
    out: str | Path | None = None,
    speed: str | float = "max",
    port: int | None = None,
    host: str = LOOPBACK,
    kafka: str | None = None,
    workers: int | None = None,
    run: str | None = None,
    kafka_config: str | Path | None = None,
    replication_factor: int | None = None,
    threads: int | None = None,
    device: str = "auto",
    **options: Unpack[Options],
) -> ReplayResult:
    """Fits the models on the log's history, replays the rest and grades every list. The table has a row per model.

    An interrupt ends the replay early, with `summary.partial` set.
    """
    deployment = Deployment.of(kafka, workers, kafka_config, replication_factor, run)
    owner = None if out else TemporaryDirectory(prefix="nextclick-run-")
    folder = Path(owner.name if owner else str(out))
    launch = Launch(out=folder, speed=speed, port=port, host=host, kafka=deployment)
    with replayed(log, _listed(models), options, launch, Resources.of(threads, device), _announce) as summary:
        rows = [
            {"model": name, "lists": model.predictions, **{metric: getattr(model, metric) for metric in EVERY_METRIC}}
            for name, model in summary.models.items()
        ]
    notes = (
        *partial_notes(summary),
        summary.verdict.headline,
        *summary.verdict.reasons,
        f"Rules: {summary.rules.describe()}.",
        *reload_notes(summary),
        *summary.notes,
    )
    return ReplayResult(pl.DataFrame(rows), summary, notes, folder, owner)


@refused_after_fork
def train(
    log: Source,
    model: Model,
    out: str | Path,
    *,
    threads: int | None = None,
    device: str = "auto",
    **options: Unpack[Options],
) -> Path:
    """Fits a model on the log's history and saves it. The bundle's path can be used wherever a model can."""
    train_bundle(log, model, Path(out), options, Resources.of(threads, device))
    return Path(out)


@refused_after_fork
def report(
    *runs: str | Path | ReplayResult, metric: Metric = DECIDING, out: str | Path | None = None
) -> Result[Report]:
    """Compares runs. The table has each model's intervals and paired differences, overall and by group of clicks."""
    paths = export_paths(Path(out), "report") if out else []
    result = build_report([run.folder if isinstance(run, ReplayResult) else run for run in runs], metric)
    export(paths, report_page(result), result.table())
    verdicts = [comparison.verdict for comparison in result.comparisons]
    return Result(result.table(), result, tuple(line for its in verdicts for line in (its.headline, *its.reasons)))


@refused_after_fork
def staleness(
    log: Source,
    models: Model | Sequence[Model],
    *,
    ages: str | Sequence[str | timedelta] = "0,1d,3d,7d",
    max_loss: str | float = "5%",
    metric: Metric = DECIDING,
    out: str | Path | None = None,
    threads: int | None = None,
    device: str = "auto",
    **options: Unpack[Options],
) -> Result[Staleness]:
    """Grades each model at several ages, and live, on the same clicks. The table has a row per model and age."""
    paths = export_paths(Path(out), "staleness") if out else []
    result = measure_staleness(log, _listed(models), options, Resources.of(threads, device), ages, max_loss, metric)
    export(paths, staleness_page(result), result.table())
    return Result(result.table(), result, tuple(advice(result).sentences))


@refused_after_fork
def tune(
    log: Source,
    model: str,
    *,
    trials: int | None = None,
    budget: str | timedelta | None = None,
    metric: Metric = DECIDING,
    validation_days: float = 1,
    seed: int = 0,
    threads: int | None = None,
    device: str = "auto",
    **options: Unpack[Options],
) -> "Result[Tuning]":
    """Searches a model's parameters before the cut. The table has the trials, best first; see `summary.model`."""
    from nextclick.simulator.experiments.tune import Search, tune_model  # Optuna is slow to import

    limit = None if budget is None else parse_duration(budget)
    search = Search(
        metric=metric,
        trials=trials,
        budget=limit,
        validation_days=validation_days,
        seed=seed,
        max_session_clicks=options.get("max_session_clicks"),
    )
    tuning = tune_model(load_split(log, options).history, model, search, Resources.of(threads, device))
    table = pl.DataFrame(msgspec.to_builtins(tuning.trials)).sort(metric, descending=True, maintain_order=True)
    return Result(table, tuning, (f"Graded on {tuning.validation_start} to {tuning.validation_end}.",))


@refused_after_fork
def reproduce(
    study: str,
    log: Source,
    models: str | Sequence[str] = (),
    *,
    dataset: str | None = None,
    live: bool = True,
    threads: int | None = None,
    device: str = "auto",
    **options: Unpack[Options],
) -> Result[Reproduction]:
    """Runs a published table again. The table has a row per model and metric."""
    names = [models] if isinstance(models, str) else models
    result = reproduce_study(study, log, names, options, Resources.of(threads, device), dataset, live)
    rows = [
        (model, metric, figure, row.ours[metric], row.difference[metric], row.live and row.live[metric])
        for model, row in result.models.items()
        for metric, figure in row.published.items()
    ]
    table = pl.DataFrame(rows, ["model", "metric", "published", "ours", "difference", "live"], orient="row")
    return Result(table, result, tuple(result.notes))


@refused_after_fork
def stress(
    log: Source,
    target: Target,
    load: Load | None = None,
    *,
    require: str | Sequence[str] = (),
    out: str | Path | None = None,
    threads: int | None = None,
    device: str = "auto",
    **options: Unpack[Options],
) -> "Result[StressResult]":
    """Load-tests a model or a service. The table has a row per stretch of time; see `summary.verdict`."""
    from nextclick.streams.load.results.wording import headline
    from nextclick.streams.load.stress import stress_test  # its HTTP client is slow to import

    requirements, folder = [require] if isinstance(require, str) else require, Path(out) if out else None
    result = stress_test(
        log, target, load or Load(), requirements, options, Resources.of(threads, device), folder, _announce
    )
    table = pl.DataFrame(msgspec.to_builtins(result.windows), infer_schema_length=None).unnest("latency_ms")
    return Result(table, result, (headline(result), *result.notes))


def _listed(models: Model | Sequence[Model]) -> Sequence[Model]:
    return models if isinstance(models, Sequence) and not isinstance(models, str) else [models]
