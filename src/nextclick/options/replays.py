"""The options of `demo`, `inspect`, `replay` and `train`."""

from typing import Annotated

from nextclick.options.log import GapOption, Options, ReadingOptions, TestDaysOption, TrainingOptions
from nextclick.options.running import (
    DASHBOARD_PORT,
    SPEED,
    DeploymentOptions,
    HardwareOptions,
    ListeningOptions,
    RunFolderOption,
    ThreadsOption,
)


class DemoOptions(RunFolderOption, ListeningOptions, ThreadsOption, total=False):
    speed: Annotated[str | float, SPEED._replace(default="4000x")]
    port: Annotated[int, DASHBOARD_PORT._replace(default=0)]


class InspectOptions(ReadingOptions, GapOption, TestDaysOption, total=False):
    pass


class ReplayOptions(RunFolderOption, ListeningOptions, HardwareOptions, Options, DeploymentOptions, total=False):
    speed: Annotated[str | float, SPEED]
    port: Annotated[int | None, DASHBOARD_PORT]


class TrainOptions(HardwareOptions, TrainingOptions, total=False):
    pass
