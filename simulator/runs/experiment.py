"""`plan.json` and `experiment.json`: what an experiment runs, and what came of it."""

from typing import Any

import msgspec
import polars as pl

from nextclick.recommenders.spec import ModelSpec
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.runs.comparison import frame_of

FORMAT_VERSION = 1


class Fold(msgspec.Struct, frozen=True, kw_only=True):
    """One test period. Replay's `--cut` and `--until` repeat it."""

    cut: str
    until: str | None
    history_clicks: int
    replayed_clicks: int
    log_digest: str


class PlannedModel(msgspec.Struct, frozen=True, kw_only=True):
    spec: ModelSpec
    seeds: list[int]
    """Empty for a model that has no seed."""
    source_digests: dict[str, str]
    """For a plug-in, the SHA-256 of each of its files."""

    def specs(self) -> list[ModelSpec]:
        """One for each run on a fold."""
        return [ModelSpec(self.spec.name, self.spec.parameters | {"seed": seed}) for seed in self.seeds] or [self.spec]


class ExperimentPlan(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    log: str
    options: dict[str, Any]
    """As the file gives them, with `k` settled."""
    rules: Rules
    file_digests: dict[str, list[str]]
    """By option, the SHA-256 of each file that it names."""
    folds: list[Fold]
    models: dict[str, PlannedModel]
    baseline: str
    metrics: list[str]
    """Those in the table. The accuracy metrics among them are tested."""
    cutoffs: list[int]
    notes: tuple[str, ...]
    versions: dict[str, str]

    @property
    def columns(self) -> list[tuple[str, int]]:
        return [(metric, cutoff) for metric in self.metrics for cutoff in self.cutoffs]


class BaselineDifference(msgspec.Struct, frozen=True, kw_only=True):
    """A model's mean less the baseline's. With one fold there is only the value."""

    value: float
    low: float | None
    high: float | None
    """The ends of its 95% interval. Like `p`, they take no account of the other comparisons."""
    p: float | None
    corrected_p: float | None
    significant: bool


class Spread(msgspec.Struct, frozen=True, kw_only=True):
    """One metric at one cutoff, over a model's runs."""

    mean: float
    sd: float | None
    runs: int
    values: list[list[float]]
    """By fold, then by seed."""
    difference: BaselineDifference | None = None


class Experiment(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    baseline: str
    comparisons: int
    """How many differences were tested, and so corrected for."""
    models: dict[str, dict[str, Spread]]
    """By label, then by a `figure_key`."""
    plan: ExperimentPlan

    def table(self) -> pl.DataFrame:
        """A row per model, metric and cutoff."""
        rows = []
        for model, figures in self.models.items():
            for key, spread in figures.items():
                metric, _, cutoff = key.partition("@")
                row = {"model": model, "metric": metric, "cutoff": int(cutoff)}
                row |= {"mean": spread.mean, "sd": spread.sd, "runs": spread.runs}
                for column, field in _DIFFERENCE_COLUMNS.items():
                    row[column] = getattr(spread.difference, field, None)
                rows.append(row)
        return frame_of(rows).cast({"significant": pl.Boolean})


_DIFFERENCE_COLUMNS = {
    "difference": "value",
    "difference_low": "low",
    "difference_high": "high",
    "p": "p",
    "corrected_p": "corrected_p",
    "significant": "significant",
}
