"""The models of a run, as users name them: MODEL strings, bundles or objects."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from weakref import WeakValueDictionary

import msgspec

from nextclick.errors import InputError
from nextclick.recommenders.guard import Guarded
from nextclick.recommenders.interface import Config, Recommender
from nextclick.recommenders.registry import MODELS
from nextclick.recommenders.spec import ModelSpec, model_class
from nextclick.simulator.models.bundle import Bundle
from nextclick.simulator.models.labels import checked_label, is_folder, split_label
from nextclick.simulator.models.outside import Outside, default_name, parse_outside

Model = str | Path | Recommender

_FITTED_OBJECTS: WeakValueDictionary[int, Recommender] = WeakValueDictionary()


@dataclass(frozen=True)
class NamedModel:
    name: str
    """Its label, or else the MODEL as typed. Every output uses it."""
    source: ModelSpec | Bundle | Recommender | Outside

    @classmethod
    def of(cls, model: Model, label: str | None = None) -> "NamedModel":
        """A `label` that is given here takes the place of one in `NAME=MODEL`."""
        if label is not None:
            return replace(cls.of(model), name=checked_label(label))
        if isinstance(model, Recommender):
            return cls(str(getattr(model, "name", type(model).__name__)), model)
        if not isinstance(model, str | Path):
            raise InputError(f"{model!r} is not a MODEL string, a bundle's path or an instance of Recommender")
        label, text = split_label(str(model))
        if isinstance(model, Path) or (text not in MODELS and is_folder(text)):
            return cls(label or text, Bundle.load(Path(text)))
        if outside := parse_outside(text):
            return cls(label or default_name(outside), outside)
        return cls(label or text, ModelSpec.parse(text))

    @property
    def is_outside(self) -> bool:
        """Whether its lists come from the user's own system."""
        return isinstance(self.source, Outside)

    @property
    def built_in_class(self) -> type[Recommender] | None:
        """None for a plug-in, and for lists from outside."""
        if isinstance(self.source, Outside | Recommender) or not self.spec.is_built_in:
            return None
        return model_class(self.spec.name)

    @property
    def bundle(self) -> Bundle | None:
        return self.source if isinstance(self.source, Bundle) else None

    @property
    def spec(self) -> ModelSpec:
        """How another process can build this model."""
        if isinstance(self.source, Outside):
            raise _not_ours(self.name)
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


Models = Sequence[Model | NamedModel] | Mapping[str, Model]
"""In a mapping, the keys are labels."""


def name_models(models: Models, *, outside: bool = False) -> list[NamedModel]:
    """Services and logged lists are refused, unless the caller can grade lists from `outside`."""
    if isinstance(models, Mapping):
        named = [NamedModel.of(model, label) for label, model in models.items()]
    else:
        named = [model if isinstance(model, NamedModel) else NamedModel.of(model) for model in models]
    if not named:
        raise InputError(f"name at least one model: {', '.join(MODELS)}")
    for model in named:
        if model.is_outside and not outside:
            raise _not_ours(model.name)
    names = [model.name for model in named]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"the model {name} is given twice: give each a label of its own, as in NAME=MODEL")
    return named


def load_bundle(path: Path) -> Bundle:
    """From `BUNDLE`, under the name that it was trained with, or from `NAME=BUNDLE`."""
    label, folder = split_label(str(path))
    bundle = Bundle.load(Path(folder))
    return replace(bundle, name=label or bundle.name)


def _not_ours(name: str) -> InputError:
    return InputError(
        f"{name} is a service or a file of logged lists, which only replay can grade, and not with --kafka: "
        "here it would have to be fitted (to load-test a service, use stress --url)"
    )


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
