"""Turns the groups of `nextclick.options` into Typer's options, and declares what only the command line has."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin, is_typeddict

import typer

from nextclick.options.declaration import DeclaredOption, flag_of, options_in

_MODEL_HELP = "name@preset:key=value,... (both parts optional), package.module:Class, or a bundle's path."
_COMPARING_HELP = "Repeat it to compare; NAME=MODEL labels it. replay also takes a URL, or logged:file=FILE."

LogPath = Annotated[str, typer.Argument(metavar="LOG", help="A file, folder or glob of clicks.", show_default=False)]
OneModel = Annotated[str, typer.Option("--model", "-m", metavar="MODEL", help=_MODEL_HELP)]
Models = Annotated[list[str], typer.Option("--model", "-m", metavar="MODEL", help=f"{_MODEL_HELP} {_COMPARING_HELP}")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of a table.")]
Linger = Annotated[
    str | None, typer.Option(metavar="DURATION", help="Keep serving this long after the end, such as 30s.")
]


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Replaces each parameter whose type is a group with the group's options, and gathers their values again."""
    parameters = []
    groups = {}
    for name, parameter in inspect.signature(command).parameters.items():
        if is_typeddict(parameter.annotation) or dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += [_parameter(*each) for each in options_in(parameter.annotation).items()]
        else:
            parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))

    @functools.wraps(command)
    def gathering(**values: Any) -> None:
        gathered = {name: _take_group(group, values) for name, group in groups.items()}
        command(**values, **gathered)

    gathering.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathering.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathering


def _take_group(group: Any, values: dict[str, Any]) -> object:
    """Removes the group's options from `values`."""
    taken = {}
    for name, (_, option) in options_in(group).items():
        value = values.pop(name)
        taken[name] = option.default if value is None else value
    return group(**taken)


def _parameter(name: str, declared: DeclaredOption) -> inspect.Parameter:
    kind, option = declared
    default = inspect.Parameter.empty if option.required else option.default
    if get_origin(kind) in (Union, UnionType):
        kind = get_args(kind)[0]
    if get_origin(kind) is Sequence:
        kind = list[str]
        default = None
    # A switch can be turned off too, since a bundle may have turned it on.
    flag = f"{flag_of(name)}/{flag_of(f'no_{name}')}" if kind is bool else flag_of(name)
    info = typer.Option(
        *(option.flags or [flag]), metavar=option.metavar, help=option.full_help, rich_help_panel=option.panel
    )
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, info])
