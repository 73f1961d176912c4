"""How an option is declared: as a field `name: Annotated[type, Option(...)]` of a group.

A group is a TypedDict, which can extend other groups, or a dataclass. The type lists what Python callers may pass. The
first type of a union is the one that the command line parses, and a `Sequence` there makes the option repeatable.
"""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple, TypeVar, cast, get_args

from nextclick.errors import InputError

Group = TypeVar("Group", bound=Mapping[str, Any])


class Option(NamedTuple):
    help: str
    metavar: str | None = None
    default: Any = None
    """What a job gets when the option is not given."""
    fallback: Any = None
    """In place of `default`, where it matters whether the option was given, as when a bundle may choose its value.

    The job gets None, and whatever settles the value calls `fallback_of`.
    """
    required: bool = False
    flags: tuple[str, ...] = ()
    """By default the name, with dashes. A `bool` without flags also gets `--no-NAME`."""
    panel: str | None = None
    """The heading that `--help` lists it under."""

    @property
    def full_help(self) -> str:
        if self.fallback is None:
            return self.help
        shown = f"{self.fallback:,}" if isinstance(self.fallback, int) else self.fallback
        return f"{self.help.removesuffix('.')}; by default {shown}."


class DeclaredOption(NamedTuple):
    type: Any
    option: Option


def options_in(group: type) -> dict[str, DeclaredOption]:
    if not dataclasses.is_dataclass(group):
        return {name: DeclaredOption(*get_args(annotation)) for name, annotation in group.__annotations__.items()}
    declared = {}
    for field in dataclasses.fields(group):
        kind, option = get_args(field.type)
        declared[field.name] = DeclaredOption(kind, option._replace(default=field.default))
    return declared


def default_of(group: type, name: str) -> Any:
    return options_in(group)[name].option.default


def fallback_of(group: type, name: str) -> Any:
    return options_in(group)[name].option.fallback


def with_defaults(group: type[Group], given: Mapping[str, Any]) -> Group:
    """Every option of the group. None stands for one that is not given.

    Any other option is refused: the job would ignore it, and its results would not be those asked for.
    """
    declared = options_in(group)
    refuse_unknown(given, declared, "option")
    values = {}
    for name, (kind, option) in declared.items():
        value = option.default if given.get(name) is None else given[name]
        is_one_of_many = isinstance(value, str) and kind == Sequence[str]
        values[name] = [value] if is_one_of_many else value
    return cast(Group, values)


def refuse_unknown(given: Collection[str], known: Collection[str], noun: str) -> None:
    for name in given:
        if name not in known:
            nearest = get_close_matches(name, known, n=1)
            advice = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"
            raise InputError(f"there is no {noun} {name!r}; {advice}")


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def only(group: type[Group], given: Mapping[str, Any]) -> Group:
    """Those of the given options that belong to this group."""
    return cast(Group, {name: value for name, value in given.items() if name in group.__annotations__})
