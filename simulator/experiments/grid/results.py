"""From an experiment's saved runs to its means, spreads and tested differences."""

from collections.abc import Sequence
from statistics import fmean, stdev

import msgspec
import numpy as np
import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.experiments.grid.runs import GridRun
from nextclick.simulator.runs.experiment import BaselineDifference, Experiment, ExperimentPlan, Spread
from nextclick.simulator.scoring.intervals import Sample
from nextclick.simulator.scoring.metrics import ACCURACY, figure_key
from nextclick.simulator.scoring.ranks import rank_gains, ranks_within
from nextclick.simulator.scoring.significance import LEVEL, FoldTest, compare_over_folds, holm

RunsByFold = list[list[GridRun]]
"""One model's, by fold and then by seed."""


def summarise(plan: ExperimentPlan, runs: Sequence[GridRun]) -> Experiment:
    grid = {
        name: [[run for run in runs if run.model == name and run.fold == fold] for fold in plan.folds]
        for name in plan.models
    }
    models = {name: _spreads(by_fold) for name, by_fold in grid.items()}

    columns = [(metric, cutoff) for metric, cutoff in plan.columns if metric in ACCURACY]
    tests: dict[tuple[str, str], FoldTest] = {}
    for name in plan.models:
        if name != plan.baseline:
            variances = [
                _session_variances(*pair, columns) for pair in zip(grid[name], grid[plan.baseline], strict=True)
            ]
            for key in variances[0]:
                figures = np.array(models[name][key].values)
                baseline = np.array(models[plan.baseline][key].values)
                tests[name, key] = compare_over_folds(figures, baseline, [fold[key] for fold in variances])

    p_values = {cell: test.p for cell, test in tests.items() if test.p is not None}
    corrected = dict(zip(p_values, holm(list(p_values.values())), strict=True))
    for (name, key), test in tests.items():
        difference = _difference(test, corrected.get((name, key)))
        models[name][key] = msgspec.structs.replace(models[name][key], difference=difference)
    return Experiment(baseline=plan.baseline, comparisons=len(p_values), models=models, plan=plan)


def _spreads(by_fold: RunsByFold) -> dict[str, Spread]:
    figures = [[_figures_of(run) for run in runs] for runs in by_fold]
    spreads = {}
    for key in figures[0][0]:
        values = [[run[key] for run in runs] for runs in figures]
        flat = [value for fold in values for value in fold]
        spreads[key] = Spread(
            mean=fmean(flat), sd=stdev(flat) if len(flat) > 1 else None, runs=len(flat), values=values
        )
    return spreads


def _figures_of(run: GridRun) -> dict[str, float]:
    record = run.saved_record()
    if record is None:
        raise InputError(f"{run.record_path} is missing or damaged: run the experiment again to make it")
    return record.figures


def _session_variances(
    runs: list[GridRun], baseline_runs: list[GridRun], columns: Sequence[tuple[str, int]]
) -> dict[str, float]:
    """By `figure_key`, the variance of one fold's paired difference, from its 95% interval over sessions."""
    ours = [pl.read_parquet(run.ranks_path, glob=False) for run in runs]
    theirs = [pl.read_parquet(run.ranks_path, glob=False) for run in baseline_runs]
    sample = Sample(ours[0]["session"].to_numpy())

    def mean_gains(seeds: list[pl.DataFrame], metric: str, cutoff: int) -> np.ndarray:
        gains = rank_gains(cutoff)[metric]
        return np.mean([gains[ranks_within(seed["rank"].to_numpy(), cutoff)] for seed in seeds], axis=0)

    variances = {}
    for metric, cutoff in columns:
        margin = sample.mean(mean_gains(ours, metric, cutoff) - mean_gains(theirs, metric, cutoff)).margin
        variances[figure_key(metric, cutoff)] = ((margin or 0) / 1.96) ** 2
    return variances


def _difference(test: FoldTest, corrected_p: float | None) -> BaselineDifference:
    return BaselineDifference(
        value=test.estimate.value,
        low=test.estimate.low,
        high=test.estimate.high,
        p=test.p,
        corrected_p=corrected_p,
        significant=corrected_p is not None and corrected_p < LEVEL,
    )
