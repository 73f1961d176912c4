"""The options of `report`, `experiment`, `staleness`, `tune` and `reproduce`."""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal, TypedDict

from nextclick.options.declaration import Option
from nextclick.options.log import (
    Duration,
    ItemSupportOption,
    ListOptions,
    LiveLearningOptions,
    Options,
    PeriodOptions,
    ReadingOptions,
    ScoringOptions,
    TestFileOption,
)
from nextclick.options.running import DEVICE, DocumentsOption, HardwareOptions, Threads

Metric = Literal["hr", "mrr", "ndcg"]


class MetricOption(TypedDict, total=False):
    metric: Annotated[Metric, Option("The metric that decides.", default="mrr")]


class TermsOptions(TypedDict, total=False):
    baseline: Annotated[str | None, Option("Give the other models' lift over this one.", "NAME")]
    require: Annotated[
        Sequence[str],
        Option(
            "Exit with 1 unless all models but the baseline reach this, such as 'mrr.lift>=-2%'; repeatable.",
            "RULE",
            default=(),
        ),
    ]


class ReportOptions(DocumentsOption, MetricOption, TermsOptions, total=False):
    at: Annotated[str | int | Sequence[int] | None, Option("Also grade the top of each list, such as 5,10.", "CUTOFFS")]


class ExperimentOptions(TypedDict, total=False):
    out: Annotated[
        Path | str | None, Option("Its folder, where a stopped one goes on; by default in experiments/.", "DIR")
    ]
    jobs: Annotated[int | None, Option("Processes that run side by side; by default one per core, up to the folds.")]
    # The study file may choose these two.
    threads: Threads
    device: Annotated[str | None, DEVICE._replace(default=None, fallback=DEVICE.default)]


class StalenessOptions(
    DocumentsOption,
    MetricOption,
    HardwareOptions,
    ReadingOptions,
    PeriodOptions,
    LiveLearningOptions,
    ListOptions,
    ScoringOptions,
    total=False,
):
    ages: Annotated[
        str | Sequence[str | timedelta],
        Option("How long before the cut to fit, with commas.", "DURATIONS", default="0,1d,3d,7d"),
    ]
    max_loss: Annotated[str | float, Option("How much of the live figure may be lost.", "SHARE", default="5%")]


class TuneOptions(MetricOption, HardwareOptions, Options, total=False):
    trials: Annotated[int | None, Option("How many settings to try.", fallback=30)]
    budget: Annotated[Duration, Option("Start no trial after this long.", "DURATION")]
    validation_days: Annotated[float, Option("The last days of the history, on which trials are graded.", default=1)]
    seed: Annotated[int, Option("Seeds the search.", default=0)]


class ReproduceOptions(HardwareOptions, ReadingOptions, TestFileOption, ItemSupportOption, total=False):
    dataset: Annotated[Literal["rsc15", "diginetica"] | None, Option("By default told by its dates.")]
    live: Annotated[bool, Option("Also run the models under the live protocol.", default=True)]
