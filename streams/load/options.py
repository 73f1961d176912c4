"""What users ask of a load test. Each field is the command-line option of that name."""

import math
from dataclasses import dataclass

from nextclick.errors import InputError
from nextclick.options.declaration import fallback_of, flag_of
from nextclick.options.stress import LoadOptions, TargetOptions
from nextclick.simulator.events.times import SECOND, parse_duration
from nextclick.streams.kafka.deployment import Deployment
from nextclick.streams.load.traffic.shapes import LogTiming, Rate, Shape

DEFAULT_RATE = fallback_of(LoadOptions, "rate")
DEFAULT_CONNECTIONS = fallback_of(LoadOptions, "connections")


@dataclass(frozen=True, kw_only=True)
class Target(TargetOptions):
    """A `model` in our server or, with `kafka`, in the pipeline; or the service at `url`."""

    def __post_init__(self) -> None:
        if (self.model is None) == (self.url is None):
            raise InputError("give either -m, to test a model, or --url, to test a service")
        for name in ("kafka", "kafka_config"):
            if self.url is not None and getattr(self, name) is not None:
                raise InputError(f"{flag_of(name)} needs -m, not --url")
        for name in ("body", "header", "list_path"):
            if self.url is None and getattr(self, name) not in (None, (), []):
                raise InputError(f"{flag_of(name)} needs --url")

    def deployment(self) -> Deployment | None:
        return Deployment.of(self.kafka, self.workers, self.kafka_config, self.replication_factor)


@dataclass(frozen=True, kw_only=True)
class Load(LoadOptions):
    """How many requests are sent, and when."""

    def __post_init__(self) -> None:
        names = ("rate", "ramp_to", "spike_to", "find_max", "speed", "traffic")
        given = {name for name in names if getattr(self, name) is not None and getattr(self, name) is not False}
        if not (given <= {"speed", "traffic"} or (len(given - {"rate"}) <= 1 and not given & {"speed", "traffic"})):
            raise InputError(f"{' and '.join(flag_of(name) for name in names if name in given)} do not go together")
        if not 0 < self.deadline_seconds <= self.timeout_seconds:
            raise InputError("--deadline is longer than zero, and at most --timeout")
        if not 1 <= self.most_connections <= 10_000:
            raise InputError(f"--connections is from 1 to 10,000, not {self.connections}")

    @property
    def most_connections(self) -> int:
        return DEFAULT_CONNECTIONS if self.connections is None else self.connections

    @property
    def deadline_seconds(self) -> float:
        return parse_duration(self.deadline) / SECOND

    @property
    def timeout_seconds(self) -> float:
        return parse_duration(self.timeout) / SECOND

    def shape(self) -> Shape:
        default_duration = "10s" if self.find_max else "30s"
        seconds = parse_duration(default_duration if self.duration is None else self.duration) / SECOND
        if seconds <= 0:
            raise InputError("--duration must be longer than zero")
        if self.speed is not None or self.traffic is not None:
            return LogTiming(self._number("speed", 1, 0.001, 1e7), self._number("traffic", 1, 1, 10_000), seconds)
        rate = self._number("rate", DEFAULT_RATE, 0.001, 1e7)
        if self.ramp_to is not None:
            return Rate(rate, seconds, "ramp", self._number("ramp_to", 0, 0.001, 1e7))
        if self.spike_to is not None:
            return Rate(rate, seconds, "spike", self._number("spike_to", 0, 0.001, 1e7))
        return Rate(rate, seconds)

    def _number(self, name: str, default: float, least: float, most: float) -> float:
        """A factor may end in x."""
        given = getattr(self, name)
        try:
            number = default if given is None else float(str(given).strip().lower().removesuffix("x"))
        except ValueError:
            number = math.nan
        if not least <= number <= most:
            raise InputError(f"{flag_of(name)} is from {least:g} to {most:,.0f}, not {given}")
        return number
