"""The options that the three Kafka roles share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from nextclick.streams.kafka.client.connection import Connection

Servers = Annotated[
    str | None,
    Option(
        "--kafka",
        metavar="HOST:PORT",
        help="The broker, or several with commas; by default the bootstrap.servers of --kafka-config.",
        default_factory=lambda: None,
        show_default=False,
        rich_help_panel="Kafka",
    ),
]
NamedRun = Annotated[str, Option("--run", metavar="NAME", help="The same for every role.", rich_help_panel="Kafka")]


def connect(servers: str | None, kafka_config: Path | None) -> "Connection":
    """Before any slow work, so that a broker that does not answer is reported at once."""
    from nextclick.streams.kafka.client.connection import Connection

    connection = Connection.of(servers, kafka_config)
    connection.require_answer()
    return connection
