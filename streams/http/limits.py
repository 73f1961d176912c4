"""What the server refuses, so that no client can exhaust it."""

from dataclasses import dataclass

from nextclick.errors import InputError
from nextclick.simulator.events.times import DAY

MAX_CONNECTIONS = 10_000
MAX_HEAD_BYTES = 32 * 1024
MAX_BODY_BYTES = 64 * 1024
MAX_PREFIX_LENGTH = 1000
REQUEST_SECONDS = 10  # from its first byte to its last
IDLE_SECONDS = 620  # past the usual load balancers' own, so that they are the ones to close a connection


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Each is the command-line option `--max-NAME`."""

    queue: int = 1024
    """Requests waiting for the engine."""
    sessions: int = 2_000_000
    """Open sessions."""
    recent_clicks: int = 20_000_000
    """Clicks within the last gap. Each is held with its lists, as its session may go on."""
    new_items: int = 1_000_000
    """Items that the history does not have."""
    jump: int = 7 * DAY
    """How many milliseconds a click may lie from the event clock."""

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit < (least := 0 if name == "new_items" else 1):
                raise InputError(f"--max-{name.replace('_', '-')} is at least {least}, not {limit}")

    @classmethod
    def of(cls, **choices: int | None) -> "Limits":
        """The defaults, changed by those choices that are not None."""
        return cls(**{name: choice for name, choice in choices.items() if choice is not None})
