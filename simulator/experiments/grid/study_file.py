"""The TOML file that describes an experiment."""

import json
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import msgspec

from nextclick.errors import InputError
from nextclick.options.declaration import options_in, refuse_unknown
from nextclick.options.log import Options
from nextclick.options.replays import ReplayOptions
from nextclick.options.running import HardwareOptions
from nextclick.simulator.protocol.rules import MAX_K
from nextclick.simulator.scoring.metrics import ACCURACY, EVERY_METRIC

MAX_FOLDS = 100
MAX_SEEDS = 100
MAX_CUTOFFS = 20

_TAKEN_OPTIONS = options_in(Options) | options_in(HardwareOptions)

Cutoff = Annotated[int, msgspec.Meta(ge=1, le=MAX_K)]


class StudyFile(msgspec.Struct, frozen=True, kw_only=True):
    log: str
    models: Annotated[dict[str, str], msgspec.Meta(min_length=1)]
    folds: Annotated[int, msgspec.Meta(ge=1, le=MAX_FOLDS)] | None = None
    seeds: Annotated[int, msgspec.Meta(ge=1, le=MAX_SEEDS)] = 3
    cutoffs: Annotated[list[Cutoff], msgspec.Meta(min_length=1, max_length=MAX_CUTOFFS)] | None = None
    metrics: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)] = ACCURACY
    baseline: str | None = None
    options: dict[str, Any] = {}
    """Once parsed, their names have underscores."""


def parse_study(text: str, name: str) -> StudyFile:
    """`name` is the file's, for errors."""
    try:
        document = tomllib.loads(text)
        refuse_unknown(document, StudyFile.__struct_fields__, "key")
        _refuse_misplaced_keys(document)
        study = msgspec.convert(document, StudyFile)
        refuse_unknown(study.metrics, EVERY_METRIC, "metric")
        refuse_unknown([] if study.baseline is None else [study.baseline], study.models, "model")
        return msgspec.structs.replace(study, options=_checked_options(study.options))
    except msgspec.ValidationError as error:
        problem, _, key = str(error).replace("`", "").partition(" - at $.")
        raise InputError(": ".join(filter(None, [name, key, problem]))) from None
    except (tomllib.TOMLDecodeError, InputError) as error:
        raise InputError(f"{name}: {error}") from None


def as_toml(study: Mapping[str, Any]) -> str:
    """The file for a study that a Python caller gives as a dict."""
    tables = {key: value for key, value in study.items() if isinstance(value, Mapping)}
    lines = _assignments({key: value for key, value in study.items() if key not in tables})
    for key, table in tables.items():
        lines += ["", f"[{json.dumps(key)}]", *_assignments(table)]
    return "\n".join(lines) + "\n"


def _assignments(table: Mapping[str, Any]) -> list[str]:
    """TOML writes text, numbers and lists as JSON does."""

    def as_text(value: object) -> str:
        if not isinstance(value, Path | date):
            raise InputError(f"a study holds text, numbers, lists, paths and dates, not a {type(value).__name__}")
        return str(value)

    def encoded(value: object) -> str:
        return json.dumps(value, ensure_ascii=False, default=as_text)

    return [f"{encoded(key)} = {encoded(value)}" for key, value in table.items() if value is not None]


def _refuse_misplaced_keys(document: dict[str, Any]) -> None:
    """In TOML, a key that is written below a table's heading belongs to that table."""
    for heading in ("models", "options"):
        table = document.get(heading)
        for key in ("log", "folds", "seeds", "cutoffs", "metrics"):
            if isinstance(table, dict) and key in table:
                raise InputError(f"{key} is under [{heading}]: move it to the top of the file")


def _checked_options(given: dict[str, Any]) -> dict[str, Any]:
    options = {}
    for key, value in given.items():
        name = key.replace("-", "_")
        if name == "baseline":
            raise InputError("baseline is under [options]: move it to the top of the file")
        if name in options_in(ReplayOptions) and name not in _TAKEN_OPTIONS:
            raise InputError(f"{key} is for a single replay, and changes none of an experiment's figures: leave it out")
        refuse_unknown([name.replace("_", "-")], [taken.replace("_", "-") for taken in _TAKEN_OPTIONS], "option")
        if name in options:
            raise InputError(f"the option {key} is given twice")
        options[name] = _checked_value(key, value, _TAKEN_OPTIONS[name].type)
    return options


def _checked_value(key: str, value: object, declared: Any) -> object:
    kinds = get_args(declared) if get_origin(declared) in (Union, UnionType) else (declared,)
    if isinstance(value, date):  # TOML has dates and times of its own
        value = value.isoformat()
    for kind in kinds:
        with suppress(msgspec.ValidationError):
            if kind is not Any:
                msgspec.convert(value, str if kind is Path else kind)
                return value
    first = kinds[0]
    names = {int: "a whole number", float: "a number", bool: "true or false"}
    choices = [choice for choice in get_args(first) if isinstance(choice, str)]
    expected = f"one of {', '.join(choices)}" if choices else names.get(first, "text in quotes")
    raise InputError(f"the option {key} is {expected}, not {value!r}")
