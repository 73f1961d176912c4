"""The rules of a run: how sessions are cut, what models know, and which lists are served and graded."""

from collections.abc import Mapping
from typing import get_args

import msgspec

from nextclick.errors import InputError
from nextclick.options.declaration import fallback_of
from nextclick.options.log import Exclude, Fill, Options, Protocol, Score
from nextclick.simulator.events.times import format_duration, parse_duration

MAX_K = 500
CLOCK_RULES = ("gap", "tick", "keep")
"""The rules that the published protocol does not have."""
_DEFAULT_PROTOCOL: Protocol = fallback_of(Options, "protocol")


class Rules(msgspec.Struct, frozen=True, kw_only=True):
    """Durations are in milliseconds. Use `Rules.of`, which knows what each protocol implies."""

    protocol: Protocol = _DEFAULT_PROTOCOL
    k: int = fallback_of(Options, "k")
    gap: int | None = parse_duration(fallback_of(Options, "gap"))
    """A longer pause ends a session; with None a session is an id."""
    tick: int = parse_duration(fallback_of(Options, "tick"))
    frozen: bool = False
    keep: int | None = None
    """Models forget sessions whose last click is older than this."""
    fill: Fill = "popular"
    exclude: Exclude = "last"
    score: Score = fallback_of(Options, "score")
    collapse_repeats: bool = False
    """Reloads are dropped before the engine, so that models never learn them."""

    def __post_init__(self) -> None:
        for name, choices in (("protocol", Protocol), ("fill", Fill), ("exclude", Exclude), ("score", Score)):
            if getattr(self, name) not in get_args(choices):
                raise InputError(f"--{name} is one of {', '.join(get_args(choices))}, not {getattr(self, name)!r}")
        if not 1 <= self.k <= MAX_K:
            raise InputError(f"-k is from 1 to {MAX_K}, not {self.k}")
        if self.tick <= 0 or (self.gap is not None and self.gap <= 0):
            raise InputError("--tick and --gap must be longer than zero")
        if self.keep is not None and self.gap is not None and self.keep < self.gap:
            raise InputError(f"--keep must be at least --gap ({format_duration(self.gap)}): open sessions are kept")

    @classmethod
    def of(cls, protocol: Protocol = _DEFAULT_PROTOCOL, **choices: object) -> "Rules":
        """The protocol's rules, changed by those choices that are not None."""
        choices = {name: choice for name, choice in choices.items() if choice is not None}
        if protocol == "published":
            for name in CLOCK_RULES:
                if name in choices:
                    raise InputError(f"--{name} does not apply to the published protocol: it has no clock")
            choices = {"fill": "none", "exclude": "none"} | choices | {"gap": None, "frozen": True}
        return cls(protocol=protocol, **choices)  # type: ignore[arg-type]

    @property
    def forgets(self) -> bool:
        """Whether the models are told to unlearn old sessions."""
        return self.keep is not None and not self.frozen

    @property
    def grades_reloads(self) -> bool:
        """A reload is a click on the item just clicked. No list that leaves that item out is marked down for it."""
        return self.exclude == "none"

    def describe(self, learns: Mapping[str, bool] | None = None) -> str:
        """The rules in one line, for results. `learns` says of each model whether it takes in the clicks of a run."""
        parts = [f"{self.protocol} protocol"]
        if self.protocol == "live":
            parts.append("models frozen" if self.frozen else self._describe_learning(learns))
        if self.keep is not None:
            parts.append(f"sessions kept for {format_duration(self.keep)}")
        excluded = {"none": "repeats allowed", "last": "current item excluded", "seen": "seen items excluded"}
        parts += [excluded[self.exclude], "short lists filled" if self.fill == "popular" else "short lists not filled"]
        if self.collapse_repeats:
            parts.append("repeats collapsed")
        if self.score == "last":
            parts.append("last clicks only")
        return ", ".join(parts)

    def _describe_learning(self, learns: Mapping[str, bool] | None) -> str:
        every = f"every {format_duration(self.tick)}"
        if not learns:
            return f"models that can learn do so {every}"
        learning = [name for name, it_does in learns.items() if it_does]
        fixed = [name for name, it_does in learns.items() if not it_does]
        if not learning:
            return "no model learns"
        if not fixed:
            return f"all models learn {every}"
        verb = "learns" if len(learning) == 1 else "learn"
        return f"{' and '.join(learning)} {verb} {every} but not {' or '.join(fixed)}"
