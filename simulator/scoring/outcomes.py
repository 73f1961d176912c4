"""Accuracy on the lists whose target the session went on to put in its cart, or to buy."""

from collections.abc import Iterable, Iterator, Mapping

import msgspec
import numpy as np
import polars as pl

from nextclick.simulator.scoring.attribution import OutcomeTotals
from nextclick.simulator.scoring.intervals import Estimate, Sample, interval_ends
from nextclick.simulator.scoring.paired import Paired, Pairing

OUTCOME_METRICS = ("hr", "mrr")
OUTCOME_COLUMNS = pl.Schema({"carted": pl.Boolean(), "purchased": pl.Boolean(), "price": pl.Float64()})
"""What a table of graded lists has where the log has outcomes. `price` is a purchase's, or null."""


class OutcomeFigures(msgspec.Struct, frozen=True, kw_only=True):
    predictions: int
    hr: float
    mrr: float
    intervals: dict[str, tuple[float, float]] = {}
    differences: dict[str, Estimate] = {}
    """By metric, this model less the baseline, or without one less the verdict's best."""
    lift: dict[str, Estimate] = {}
    """By metric, that difference as a share of the baseline's figure. Empty without a baseline."""

    def estimate(self, metric: str) -> Estimate:
        return Estimate(getattr(self, metric), *self.intervals.get(metric, ()))


class ModelOutcomes(msgspec.Struct, frozen=True, kw_only=True):
    cart: OutcomeFigures
    purchase: OutcomeFigures
    revenue: OutcomeFigures | None = None
    """The purchases that have a price, weighted by it. None if none has."""

    @classmethod
    def of(cls, totals: Mapping[str, OutcomeTotals]) -> "ModelOutcomes | None":
        """From a scoreboard's totals, which give no intervals. None until it has counted an outcome."""
        if not any(its.predictions for its in totals.values()):
            return None
        return _model_outcomes(
            {
                name: OutcomeFigures(predictions=its.predictions, hr=its.mean("hr"), mrr=its.mean("mrr"))
                for name, its in totals.items()
            }
        )

    def measured(self) -> dict[str, OutcomeFigures]:
        """Those that have any lists, by name."""
        return {name: its for name, its in msgspec.structs.asdict(self).items() if its and its.predictions}


def outcomes_by_model(targets: pl.DataFrame, sample: Sample, pairing: Pairing) -> dict[str, ModelOutcomes]:
    """`targets` has a row for each of the sample's lists. Empty if it lacks the `OUTCOME_COLUMNS`."""
    if "purchased" not in targets:
        return {}
    return gather_outcomes(
        (name, len(rows), pairing.on(sample, rows, OUTCOME_METRICS, weights))
        for name, rows, weights in _lists_with_outcomes(targets)
    )


def gather_outcomes(estimates: Iterable[tuple[str, int, dict[str, Paired]]]) -> dict[str, ModelOutcomes]:
    """By model, from each outcome's name, its number of lists and the models' estimates."""
    figures: dict[str, dict[str, OutcomeFigures]] = {}
    for name, predictions, by_model in estimates:
        for model, paired in by_model.items():
            figures.setdefault(model, {})[name] = _figures(predictions, paired)
    return {model: _model_outcomes(its) for model, its in figures.items()}


def _lists_with_outcomes(targets: pl.DataFrame) -> Iterator[tuple[str, np.ndarray, np.ndarray | None]]:
    yield "cart", np.flatnonzero(targets["carted"].to_numpy()), None
    yield "purchase", np.flatnonzero(targets["purchased"].to_numpy()), None
    yield "revenue", np.flatnonzero(targets["price"].is_not_null().to_numpy()), targets["price"].drop_nulls().to_numpy()


def _figures(predictions: int, paired: Paired) -> OutcomeFigures:
    return OutcomeFigures(
        predictions=predictions,
        hr=paired.accuracy["hr"].value,
        mrr=paired.accuracy["mrr"].value,
        intervals=interval_ends(paired.accuracy),
        differences=paired.differences,
        lift=paired.lift,
    )


def _model_outcomes(figures: dict[str, OutcomeFigures]) -> ModelOutcomes:
    revenue = figures["revenue"] if figures["revenue"].predictions else None
    return ModelOutcomes(cart=figures["cart"], purchase=figures["purchase"], revenue=revenue)
