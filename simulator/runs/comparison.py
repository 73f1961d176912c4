"""The results of one or more run folders. Models are compared on the clicks that all of their runs graded."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.runs.decision import with_decision
from nextclick.simulator.runs.stored_run import StoredRun
from nextclick.simulator.runs.summary import ModelSummary, Summary, interval_ends
from nextclick.simulator.runs.terms import Terms, require_among
from nextclick.simulator.scoring.breakdowns import Group, break_down
from nextclick.simulator.scoring.cutoffs import accuracy_at
from nextclick.simulator.scoring.findings import Findings
from nextclick.simulator.scoring.intervals import Estimate, Sample, accuracy_of
from nextclick.simulator.scoring.metrics import ACCURACY, DECIDING, EVERY_METRIC, Metric, require_metric
from nextclick.simulator.scoring.outcomes import OUTCOME_METRICS
from nextclick.simulator.scoring.requirements import ModelCheck
from nextclick.simulator.scoring.verdict import Circumstances, Verdict

FORMAT_VERSION = 1


class Comparison(msgspec.Struct, frozen=True, kw_only=True):
    """Runs of one log, history and k, on the clicks that all of them graded."""

    k: int
    lists: int
    """Per model: how many such clicks there are."""
    sessions: int
    verdict: Verdict
    models: dict[str, ModelSummary]
    """With differences from the verdict's reference. A name that several runs use is followed by its run's."""
    groups: list[Group]
    runs: dict[str, Summary]
    run_of: dict[str, str] = {}
    """The name of each model's run. It may be empty if there is only one."""
    requirements: tuple[ModelCheck, ...] = ()
    cutoffs: dict[str, dict[str, Estimate]] = {}
    """By model and `figure_key`, the accuracy of the lists' tops, at the cutoffs that were asked for."""

    @property
    def first_run(self) -> Summary:
        """It speaks for all of them about the log and the history."""
        return next(iter(self.runs.values()))

    def run_columns(self, model: str) -> dict[str, object]:
        """Where a model's figures come from, for the end of its rows."""
        name = self.run_of[model] if self.run_of else next(iter(self.runs))
        run = self.runs[name]
        return {"run": name, "rules": f"{run.rules.describe()}, k = {run.k}", "partial": run.partial}


class Report(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    comparisons: list[Comparison]

    @property
    def runs(self) -> dict[str, Summary]:
        return {name: run for comparison in self.comparisons for name, run in comparison.runs.items()}

    def results(self) -> pl.DataFrame:
        """A row per model. Only rows with the same `comparison` are paired."""
        rows = []
        for number, comparison in enumerate(self.comparisons, 1):
            for name, model in comparison.models.items():
                row: dict[str, object] = {"comparison": number, "model": name, "lists": model.predictions}
                for metric in EVERY_METRIC:
                    row |= model.estimate(metric).columns(metric)
                for metric in ACCURACY:
                    row |= model.differences.get(metric, Estimate(0.0)).columns(f"{metric}_difference")
                for key, estimate in comparison.cutoffs.get(name, {}).items():
                    row |= estimate.columns(key)
                for metric, lift in model.lift.items():
                    row |= lift.columns(f"{metric}_lift")
                rows.append(
                    row
                    | {"fit_seconds": model.fit_seconds, "replay_seconds": model.replay_seconds}
                    | comparison.run_columns(name)
                )
        return frame_of(rows)

    def breakdowns(self) -> pl.DataFrame:
        """A row per model and group of lists. The lists with an outcome are the groups of the breakdown `outcome`."""
        rows = []
        for number, comparison in enumerate(self.comparisons, 1):
            for group in comparison.groups:
                for name, accuracy in group.accuracy.items():
                    figures = _columns(accuracy, group.differences.get(name, {}), group.lift.get(name, {}))
                    rows.append(
                        _group_key(number, name, group.breakdown, group.name, group.lists)
                        | figures
                        | comparison.run_columns(name)
                    )
            for name, model in comparison.models.items():
                for outcome, its in model.outcomes.measured().items() if model.outcomes else ():
                    figures = _columns(
                        {each: its.estimate(each) for each in OUTCOME_METRICS}, its.differences, its.lift
                    )
                    rows.append(
                        _group_key(number, name, "outcome", outcome, its.predictions)
                        | figures
                        | comparison.run_columns(name)
                    )
        return frame_of(rows)

    def table(self) -> pl.DataFrame:
        """The results, as the group `all`, above the breakdowns."""
        keys = ("comparison", "model")
        whole = pl.lit("all")
        overall = self.results().select(*keys, whole.alias("breakdown"), whole.alias("group"), pl.exclude(keys))
        return pl.concat([overall, self.breakdowns()], how="diagonal")


def _group_key(comparison: int, model: str, breakdown: str, group: str, lists: int) -> dict[str, object]:
    return {"comparison": comparison, "model": model, "breakdown": breakdown, "group": group, "lists": lists}


def _columns(
    accuracy: dict[str, Estimate], differences: dict[str, Estimate], lift: dict[str, Estimate]
) -> dict[str, float | None]:
    columns: dict[str, float | None] = {}
    for suffix, estimates in (("", accuracy), ("_difference", differences), ("_lift", lift)):
        for metric, estimate in estimates.items():
            columns |= estimate.columns(metric + suffix)
    return columns


def frame_of(rows: Sequence[dict]) -> pl.DataFrame:
    """A column of nothing but missing intervals is still one of numbers."""
    return pl.DataFrame(rows, infer_schema_length=None).cast({pl.Null: pl.Float64})


def build_report(
    folders: Sequence[str | Path],
    metric: Metric = DECIDING,
    baseline: str | None = None,
    require: Sequence[str] = (),
    cutoffs: Sequence[int] = (),
) -> Report:
    require_metric(metric)
    paths = list(dict.fromkeys(Path(folder).resolve() for folder in folders))
    if not paths:
        raise InputError("name at least one run folder")
    # A report is for sending on, so it names its runs by no more of their paths than tells them apart.
    common = os.path.commonpath([path.parent for path in paths])
    runs = [StoredRun.read(path, str(path.relative_to(common))) for path in paths]
    return report_of(runs, metric, baseline, require, cutoffs)


def report_of(
    runs: Sequence[StoredRun],
    metric: Metric = DECIDING,
    baseline: str | None = None,
    require: Sequence[str] = (),
    cutoffs: Sequence[int] = (),
) -> Report:
    """Without a `baseline`, each set of runs keeps that of its first run that has one."""
    sets: list[list[StoredRun]] = []
    for run in runs:
        if paired := next((others for others in sets if _can_pair(others, run)), None):
            paired.append(_numbered_like(paired[0], run))
        else:
            sets.append([run])
    if baseline is not None:
        require_among(baseline, [label for runs in sets for label in _labels(runs).values()])
    return Report(comparisons=[_compare(runs, metric, _terms_of(runs, baseline, require), cutoffs) for runs in sets])


def _labels(runs: list[StoredRun]) -> dict[tuple[str, str], str]:
    """By run and model. A name that several runs use is followed by its run's."""
    uses = Counter(name for run in runs for name in run.summary.models)
    return {
        (run.name, name): name if uses[name] == 1 else f"{name} ({run.name})"
        for run in runs
        for name in run.summary.models
    }


def _terms_of(runs: list[StoredRun], baseline: str | None, require: Sequence[str]) -> Terms:
    """A single run keeps its requirements, unless others are given or the baseline changes."""
    baseline = _baseline_of(runs, baseline)
    first = runs[0].summary
    if not require and len(runs) == 1 and baseline == first.verdict.baseline:
        require = list(dict.fromkeys(check.requirement for check in first.requirements))
    return Terms.of(list(_labels(runs).values()), baseline, require)


def _baseline_of(runs: list[StoredRun], chosen: str | None) -> str | None:
    labels = _labels(runs)
    if chosen is not None:
        return chosen if chosen in labels.values() else None
    stored = (labels[run.name, run.summary.verdict.baseline] for run in runs if run.summary.verdict.baseline)
    return next(stored, None)


def _can_pair(others: list[StoredRun], run: StoredRun) -> bool:
    """A run that skipped old clicks has no digest of its whole log, so its cut and its targets speak for it."""
    first = others[0]
    seqs = _shared_seqs([*others, _numbered_like(first, run)])
    if run.summary.k != first.summary.k or not len(seqs):
        return False
    if not first.summary.skipped_clicks and not run.summary.skipped_clicks:
        return len({(its.summary.log_digest, its.summary.history_clicks) for its in (first, run)}) == 1
    ours, theirs = (
        grades.targets.select("session", "time", "target")[grades.rows_of(seqs)]
        for grades in (first.grades, _numbered_like(first, run).grades)
    )
    return run.summary.cut == first.summary.cut and ours.equals(theirs)


def _numbered_like(first: StoredRun, run: StoredRun) -> StoredRun:
    """Among skipped clicks, duplicates are counted too, so the same click may have another `seq` in each run."""
    shift = first.summary.history_clicks - run.summary.history_clicks
    targets = run.grades.targets.with_columns(pl.col("seq", "session_start") + shift)
    return run._replace(grades=run.grades._replace(targets=targets))


def _shared_seqs(runs: list[StoredRun]) -> np.ndarray:
    """The clicks that every run graded, in order."""
    return reduce(lambda shared, seqs: shared[np.isin(shared, seqs)], (run.grades.seqs for run in runs))


def _compare(runs: list[StoredRun], metric: Metric, terms: Terms, cutoffs: Sequence[int]) -> Comparison:
    first = runs[0].summary
    targets = _shared_targets(runs)
    sample = Sample(targets["session_start"].to_numpy())
    labels = _labels(runs)
    baseline = terms.baseline
    models: dict[str, ModelSummary] = {}
    ranks: dict[str, np.ndarray] = {}
    for run in runs:
        rows = run.grades.rows_of(targets["seq"].to_numpy())
        for name, model in run.summary.models.items():
            label = labels[run.name, name]
            ranks[label] = run.grades.ranks[name][rows]
            models[label] = model if len(rows) == model.predictions else _regraded(model, sample, ranks[label], first.k)

    circumstances = Circumstances(
        partial=any(run.summary.partial for run in runs),
        repeats=targets["repeat"].to_numpy(),
        session_id_of=lambda session: targets["session"][int(np.searchsorted(sample.sessions, session))],
        baseline=baseline,
    )
    findings = Findings.of(targets, sample, ranks, first.k, metric, circumstances)
    models = {label: its.with_findings(label, findings) for label, its in models.items()}
    return Comparison(
        k=first.k,
        lists=len(targets),
        sessions=sample.n_sessions,
        verdict=with_decision(findings.verdict, models, first.k, circumstances.partial),
        models=models,
        groups=[*findings.groups, *break_down(targets, ranks, first.k, first.tail_clicks)],
        runs={run.name: run.summary for run in runs},
        run_of={label: run for (run, _), label in labels.items()},
        cutoffs=accuracy_at(cutoffs, sample, ranks, first.k),
        requirements=terms.checks(models),
    )


def _shared_targets(runs: list[StoredRun]) -> pl.DataFrame:
    """In order of session and then of `seq`. The sessions are those of the longest gap, which hold the others'."""
    grades = max(runs, key=lambda run: run.summary.rules.gap or np.inf).grades
    rows = grades.rows_of(_shared_seqs(runs))
    targets = grades.targets[rows[np.argsort(grades.targets["session_start"].to_numpy()[rows], kind="stable")]]
    for other in (run.grades for run in runs if run.grades is not grades):  # they may have other breakdowns, or prices
        its_rows = other.rows_of(targets["seq"].to_numpy())
        for column in other.further:
            values = column.gather(its_rows)
            targets = targets.with_columns(targets[column.name].fill_null(values) if column.name in targets else values)
    return targets


def _regraded(model: ModelSummary, sample: Sample, ranks: np.ndarray, k: int) -> ModelSummary:
    """With its accuracy on some of its lists. The other figures need the lists themselves, and stay the whole run's."""
    accuracy = accuracy_of(sample, ranks, k)
    others = {metric: ends for metric, ends in model.intervals.items() if metric not in accuracy}
    return msgspec.structs.replace(
        model,
        predictions=len(ranks),
        intervals=interval_ends(accuracy) | others,
        **{metric: estimate.value for metric, estimate in accuracy.items()},
    )
