"""The options of `demo`, `inspect`, `replay` and `train`."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, TypedDict

from nextclick.options.declaration import Option
from nextclick.options.experiments import TermsOptions
from nextclick.options.log import (
    BreakdownOption,
    Duration,
    GapOption,
    Options,
    ReadingOptions,
    TestDaysOption,
    TrainingOptions,
)
from nextclick.options.running import (
    DASHBOARD_PORT,
    SPEED,
    DeploymentOptions,
    HardwareOptions,
    ListeningOptions,
    RunFolderOption,
    ThreadsOption,
)

_service = partial(Option, panel="Your own service")


class DemoOptions(RunFolderOption, ListeningOptions, ThreadsOption, total=False):
    speed: Annotated[str | float, SPEED._replace(default="4000x")]
    port: Annotated[int, DASHBOARD_PORT._replace(default=0)]


class InspectOptions(ReadingOptions, GapOption, TestDaysOption, total=False):
    pass


class ServiceOptions(TypedDict, total=False):
    """For the models that are URLs. A value that starts with `NAME=` is for that one alone."""

    body: Annotated[
        Sequence[str], _service("JSON to POST, with the URL's placeholders.", "[NAME=]TEMPLATE", default=())
    ]
    header: Annotated[Sequence[str], _service("Repeatable.", "'[NAME=]FIELD: VALUE'", default=())]
    list_path: Annotated[
        Sequence[str], _service("Where the answer has its list; by default $, the whole.", "[NAME=]PATH", default=())
    ]
    timeout: Annotated[Duration, _service("End the run if an answer takes longer.", "DURATION", fallback="30s")]


class ReplayOptions(
    RunFolderOption,
    TermsOptions,
    ListeningOptions,
    HardwareOptions,
    Options,
    BreakdownOption,
    ServiceOptions,
    DeploymentOptions,
    total=False,
):
    speed: Annotated[str | float, SPEED]
    port: Annotated[int | None, DASHBOARD_PORT]


class TrainOptions(HardwareOptions, TrainingOptions, total=False):
    pass
