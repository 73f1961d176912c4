"""The models of a run, as users name them: MODEL strings, bundles or objects."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

import msgspec

from nextclick.errors import InputError
from nextclick.recommenders.guard import Guarded
from nextclick.recommenders.interface import Config, Recommender
from nextclick.recommenders.registry import MODELS
from nextclick.recommenders.spec import ModelSpec
from nextclick.simulator.models.bundle import Bundle

Model = str | Path | Recommender

_FITTED_OBJECTS: WeakValueDictionary[int, Recommender] = WeakValueDictionary()


@dataclass(frozen=True)
class NamedModel:
    name: str
    """As typed; it labels the results."""
    source: ModelSpec | Bundle | Recommender

    @classmethod
    def of(cls, model: Model) -> "NamedModel":
        if isinstance(model, Recommender):
            return cls(str(getattr(model, "name", type(model).__name__)), model)
        if not isinstance(model, str | Path):
            raise InputError(f"{model!r} is not a MODEL string, a bundle's path or an instance of Recommender")
        # Unlike Path.is_dir, this does not raise on a MODEL string too long for a file name.
        if isinstance(model, Path) or (model not in MODELS and os.path.isdir(model)):  # noqa: PTH112
            return cls(str(model), Bundle.load(Path(model)))
        return cls(model, ModelSpec.parse(model))

    @property
    def bundle(self) -> Bundle | None:
        return self.source if isinstance(self.source, Bundle) else None

    @property
    def spec(self) -> ModelSpec:
        """How another process can build this model."""
        if isinstance(self.source, Recommender):
            return _spec_of(self.name, self.source)
        return self.source.spec if isinstance(self.source, Bundle) else self.source

    def build(self) -> Recommender:
        if isinstance(source := self.source, Recommender):
            if id(source) in _FITTED_OBJECTS:
                raise InputError(f"this {self.name} was fitted in an earlier run and knows its clicks: pass a new one")
            _FITTED_OBJECTS[id(source)] = source
            return Guarded(self.name, lambda: source)
        return self.spec.build() if self.spec.is_built_in else Guarded(self.name, self.spec.build)


def name_models(models: Sequence[Model | NamedModel]) -> list[NamedModel]:
    named_models = [model if isinstance(model, NamedModel) else NamedModel.of(model) for model in models]
    if not named_models:
        raise InputError(f"name at least one model: {', '.join(MODELS)}")
    names = [named_model.name for named_model in named_models]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"the model {name} is given twice (in Python, give each object its own `name`)")
    return named_models


def _spec_of(name: str, model: Recommender) -> ModelSpec:
    """Objects are never pickled, so one can travel only as its class and its `config`."""
    kind, config = type(model), getattr(model, "config", None)
    if kind.__module__ != "__main__" and "." not in kind.__qualname__:
        parameters = msgspec.structs.asdict(config) if isinstance(config, Config) else {}
        spec = ModelSpec(f"{kind.__module__}:{kind.__qualname__}", parameters)
        with suppress(TypeError, ValueError):  # its constructor needs arguments, or its state cannot be compared
            if isinstance(config, Config) or _state_of(spec.build()) == _state_of(model):
                return spec
    raise InputError(
        f"the model {name} cannot be rebuilt in another process: define its class in an importable module, "
        "and keep its parameters in a `config`"
    )


def _state_of(model: Recommender) -> dict[str, object]:
    """A `name` only labels the results."""
    return {attribute: value for attribute, value in vars(model).items() if attribute != "name"}
