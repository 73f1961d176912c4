"""Makes a group of options the keywords of a function, for `help()` and notebooks. Editors read the annotation."""

import inspect
from collections.abc import Callable
from textwrap import fill
from typing import TypeVar, get_args

from nextclick.options.declaration import options_in

Function = TypeVar("Function", bound=Callable[..., object])


def with_keywords(function: Function) -> Function:
    """Spells out a last parameter `**options: Unpack[Group]` in the function's signature and docstring."""
    signature = inspect.signature(function)
    *parameters, gathered = signature.parameters.values()
    (group,) = get_args(gathered.annotation)
    lines = [inspect.getdoc(function) or "", "", "Keywords:"]
    for name, (kind, option) in options_in(group).items():
        keyword = inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=kind)
        parameters.append(keyword)
        lines.append(fill(f"{name}: {option.full_help}", 100, initial_indent=" " * 4, subsequent_indent=" " * 8))
    function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    function.__doc__ = "\n".join(lines)
    return function
