"""Shortens a replay whose kernels are not in the cache yet, by compiling on two cores."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import cast

import numpy as np

from nextclick.recommenders.kernels.ahead import CompilesAhead, compiled_ahead
from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.models.fitting import Resources, start_engine
from nextclick.simulator.models.named import NamedModel, name_models
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import split_log
from nextclick.simulator.replaying.embedded import open_run


@contextmanager
def models_compiled_ahead(named_models: Sequence[NamedModel], resources: Resources) -> Iterator[bool]:
    """Gives whether another process is now compiling for these models. With one thread allowed, none is."""
    with ExitStack() as stack:
        is_compiling = False
        for named in named_models if resources.threads > 1 else ():
            model_class = named.built_in_class
            if model_class and issubclass(model_class, CompilesAhead):
                model = cast(CompilesAhead, named.build())
                is_compiling |= stack.enter_context(compiled_ahead(*model.largest_kernel()))
        yield is_compiling


def compile_engine() -> None:
    """A replay reaches the engine's kernels only after the model's. This one gets to them without waiting for it."""
    split = split_log(synthetic_shop(clicks=300, items=10, days=2), Rules())
    named_models = name_models(["pop"])
    engine = start_engine(split.history, named_models, Resources(1)).engine
    run = open_run(split, named_models)
    for clicks, due in batches(split):
        run.observe(engine.step(clicks), np.zeros_like(due))
