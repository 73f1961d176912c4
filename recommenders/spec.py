"""MODEL strings: `name[@preset][:key=value,...]`, where the name may be `package.module:Class`."""

import pkgutil
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from nextclick.errors import InputError
from nextclick.recommenders.guard import Guarded
from nextclick.recommenders.interface import Config, Recommender
from nextclick.recommenders.registry import MODELS

_SPEC = re.compile(r"(?P<name>[\w.]+(?::[A-Za-z_]\w*(?=[@:]|$))?)(?:@(?P<preset>[\w.-]+))?(?::(?P<parameters>.*))?")


class ModelSpec(msgspec.Struct, frozen=True):
    """A model with every parameter spelt out, so that a later change of defaults cannot change it."""

    name: str
    parameters: dict[str, Any]

    @classmethod
    def parse(cls, text: str) -> "ModelSpec":
        match = _SPEC.fullmatch(text.strip())
        if not match:
            raise InputError(f"{text!r} is neither a bundle's path nor a model: write name[@preset][:key=value,...]")
        name = match["name"]
        if name.partition(":")[0].lower() in MODELS:
            name, _, stray = name.lower().partition(":")
            if stray:
                raise InputError(f"{text!r}: write each parameter as key=value")
        presets = model_class(name).presets
        if match["preset"] and match["preset"] not in presets:
            raise InputError(f"{name} has no preset {match['preset']!r}; {_choices(presets)}")
        return cls(name, {**presets.get(match["preset"], {})}).changing(_parse_parameters(text, match["parameters"]))

    def __str__(self) -> str:
        """A MODEL string that parses back to this."""
        settings = (
            f"{key}={str(value).lower() if isinstance(value, bool) else value}" for key, value in self._changed()
        )
        return f"{self.name}:{','.join(settings)}".removesuffix(":")

    def _changed(self) -> Iterator[tuple[str, Any]]:
        defaults = {field.name: field.default for field in msgspec.structs.fields(model_class(self.name).config_type)}
        return ((key, value) for key, value in self.parameters.items() if value != defaults[key])

    @property
    def is_built_in(self) -> bool:
        return self.name in MODELS

    @property
    def learns(self) -> bool:
        return Guarded(self.name, self.build).learns

    def changing(self, parameters: dict[str, Any]) -> "ModelSpec":
        config = ModelSpec(self.name, self.parameters | parameters).config()
        return ModelSpec(self.name, msgspec.structs.asdict(config))

    def config(self) -> Config:
        config_type = model_class(self.name).config_type
        known = config_type.__struct_fields__
        for key in self.parameters:
            if key not in known:
                raise InputError(f"{self.name} has no parameter {key!r}; {_choices(known)}")
        try:
            return msgspec.convert(self.parameters, config_type, strict=False)
        except msgspec.ValidationError as error:
            problem, _, key = str(error).removesuffix("`").partition(" - at `$.")
            setting = f"{key}={self.parameters[key]}" if key in self.parameters else "its parameters"
            raise InputError(f"{self.name} cannot take {setting}: {problem.replace('`', '')}") from None

    def build(self) -> Recommender:
        factory: Any = model_class(self.name)
        return factory() if factory.config_type is Config else factory(self.config())


def typed_parameters(text: str) -> set[str]:
    """The parameters that a MODEL string sets itself, rather than through a preset."""
    match = _SPEC.fullmatch(text.strip())
    return set(_parse_parameters(text, match and match["parameters"]))


def model_class(name: str) -> type[Recommender]:
    if name in MODELS:
        return pkgutil.resolve_name(MODELS[name])
    if ":" not in name:
        raise InputError(f"there is no model or bundle {name!r}; {_choices(MODELS)}, or give package.module:Class")
    if "" not in sys.path:
        sys.path.append("")  # a console script, unlike `python`, does not look in the current folder
    try:
        found = pkgutil.resolve_name(name)
    except Exception as error:
        raise InputError(f"cannot load the model {name}: {type(error).__name__}: {error}") from error
    if not (isinstance(found, type) and issubclass(found, Recommender)):
        raise InputError(f"{name} is not a subclass of nextclick.Recommender or nextclick.SimpleRecommender")
    return found


def _parse_parameters(spec: str, text: str | None) -> dict[str, Any]:
    parameters: dict[str, Any] = {}
    for pair in filter(str.strip, (text or "").split(",")):
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not equals or key in parameters:
            raise InputError(f"{spec!r}: write each parameter once, as key=value")
        parameters[key] = value
    return parameters


def _choices(names: Iterable[str]) -> str:
    return f"choose from {listed}" if (listed := ", ".join(names)) else "it has none"
