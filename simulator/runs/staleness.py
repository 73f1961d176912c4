"""A staleness experiment's results, from the ranks of a live model and of its frozen copies."""

import msgspec
import numpy as np
import polars as pl

from nextclick.simulator.events.times import format_duration
from nextclick.simulator.runs.comparison import frame_of
from nextclick.simulator.runs.summary import Summary
from nextclick.simulator.scoring.intervals import Estimate, Sample, accuracy_of
from nextclick.simulator.scoring.metrics import Metric
from nextclick.simulator.scoring.ranks import rank_gains

FORMAT_VERSION = 1
LIVE = "live"


class AgeResult(msgspec.Struct, frozen=True, kw_only=True):
    age: str
    """`live`, or a duration such as `0` or `3d`."""
    accuracy: dict[str, Estimate]
    loss: Estimate | None = None
    """The share of the live figure that is lost, on the deciding metric."""
    unseen_loss: Estimate | None = None
    """The part of `loss` that falls on unseen targets, also as a share of the live figure."""
    unseen_target_share: float | None = None


class Retraining(msgspec.Struct, frozen=True):
    every: str | None
    """The longest interval tried that keeps the loss within the limit, or None if there is none."""
    loss: Estimate | None = None
    """Over the test period, which stands for the end of an interval that is longer than it."""
    is_longest_tried: bool = False
    tried: dict[str, Estimate] = {}
    """The loss under every interval that was measured, shortest first."""


class ModelStaleness(msgspec.Struct, frozen=True):
    ages: list[AgeResult]
    retraining: Retraining
    has_weights: bool
    trains_live: bool = False
    """Its weights go on learning, so its loss at age 0 is what that is worth. Other weights stay as fitted even live,
    and what they lose within the test period is not measured.
    """


class Staleness(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    k: int
    metric: Metric
    max_loss: float
    models: dict[str, ModelStaleness]
    live_run: Summary
    test_period: str
    """An age stands for a retraining interval that is this much longer."""

    def table(self) -> pl.DataFrame:
        """A row per model and age."""
        rows = []
        for name, aged in self.models.items():
            for result in aged.ages:
                row: dict[str, object] = {"model": name, "age": result.age}
                estimates = {**result.accuracy, "loss": result.loss, "unseen_loss": result.unseen_loss}
                for column, estimate in estimates.items():
                    row |= (estimate or Estimate(0.0)).columns(column)
                every = aged.retraining.every or LIVE
                rows.append(row | {"unseen_target_share": result.unseen_target_share, "retrain_every": every})
        return frame_of(rows)


def age_name(age: int) -> str:
    return format_duration(age) if age else "0"


class Baseline:
    """A live model's lists, to set those of its copies against."""

    def __init__(self, sample: Sample, ranks: np.ndarray, k: int, metric: Metric) -> None:
        self._sample = sample
        self._k = k
        self._gain = rank_gains(k)[metric]
        self._earned = self._gain[ranks]
        self.live = AgeResult(age=LIVE, accuracy=accuracy_of(sample, ranks, k))

    def loss(self, ranks: np.ndarray, among: np.ndarray | bool = True) -> Estimate:
        return self._sample.ratio((self._earned - self._gain[ranks]) * among, self._earned)

    def aged(self, age: int, ranks: np.ndarray, unseen: np.ndarray) -> AgeResult:
        """`unseen` marks the lists whose target is not in the clicks that the copy was fitted on."""
        return AgeResult(
            age=age_name(age),
            accuracy=accuracy_of(self._sample, ranks, self._k),
            loss=self.loss(ranks),
            unseen_loss=self.loss(ranks, unseen),
            unseen_target_share=float(unseen.mean()),
        )
