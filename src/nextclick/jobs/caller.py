"""What a job knows of the command or the program that called it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from nextclick.options.running import HardwareOptions
from nextclick.simulator.models.fitting import Resources


@dataclass(frozen=True, kw_only=True)
class Caller:
    announce: Callable[[str], None] = lambda message: None
    progress: Callable[[str, float], None] = lambda stage, fraction: None
    command: str = ""
    """As typed, to be stored with the results."""

    def resources(self, options: HardwareOptions) -> Resources:
        return replace(Resources.of(options["threads"], options["device"]), progress=self.progress)


SILENT = Caller()
