"""What the server refuses, so that no client can exhaust it."""

from dataclasses import dataclass

from nextclick.errors import InputError
from nextclick.options.declaration import fallback_of
from nextclick.options.serve import ServeOptions
from nextclick.simulator.events.times import parse_duration

MAX_CONNECTIONS = 10_000
MAX_HEAD_BYTES = 32 * 1024
MAX_BODY_BYTES = 64 * 1024
MAX_PREFIX_LENGTH = 1000
REQUEST_SECONDS = 10  # from its first byte to its last
IDLE_SECONDS = 620  # past the usual load balancers' own, so that they are the ones to close a connection


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Each is the command-line option `--max-NAME`."""

    queue: int = fallback_of(ServeOptions, "max_queue")
    """Requests waiting for the engine."""
    sessions: int = fallback_of(ServeOptions, "max_sessions")
    """Open sessions."""
    recent_clicks: int = fallback_of(ServeOptions, "max_recent_clicks")
    """Clicks within the last gap. Each is held with its lists, as its session may go on."""
    new_items: int = fallback_of(ServeOptions, "max_new_items")
    """Items that the history does not have."""
    jump: int = parse_duration(fallback_of(ServeOptions, "max_jump"))
    """How many milliseconds a click may lie from the event clock."""

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit < (least := 0 if name == "new_items" else 1):
                raise InputError(f"--max-{name.replace('_', '-')} is at least {least}, not {limit}")

    @classmethod
    def of(cls, **choices: int | None) -> "Limits":
        """The defaults, changed by those choices that are not None."""
        return cls(**{name: choice for name, choice in choices.items() if choice is not None})
