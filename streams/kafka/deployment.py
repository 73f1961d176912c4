"""The Kafka options that `replay` and `stress` share."""

from dataclasses import dataclass
from pathlib import Path

from nextclick.errors import InputError
from nextclick.streams.kafka.client.settings import configured_servers

LOCAL = "local"


@dataclass(frozen=True)
class Deployment:
    """Where a run's roles meet, and how many workers there are."""

    servers: str
    """HOST:PORT, several with commas, or `local` for a private broker."""
    workers: int = 1
    run: str | None = None
    config: Path | None = None
    replication_factor: int | None = None

    def __post_init__(self) -> None:
        if self.servers == LOCAL and self.config:
            raise InputError("--kafka-config is for a broker of your own, not for --kafka local")

    @classmethod
    def of(
        cls,
        kafka: str | None,
        workers: int | None,
        kafka_config: str | Path | None,
        replication_factor: int | None,
        run: str | None = None,
    ) -> "Deployment | None":
        """From the options of these names. None without `kafka` or a file that names brokers."""
        config = None if kafka_config is None else Path(kafka_config)
        if kafka is not None or config:
            servers = configured_servers(config) if kafka is None else kafka
            return cls(servers, 1 if workers is None else workers, run, config, replication_factor)
        if workers is not None:
            raise InputError("--workers needs --kafka; without it, use --threads")
        for name, value in (("run", run), ("replication-factor", replication_factor)):
            if value is not None:
                raise InputError(f"--{name} needs --kafka")
        return None
