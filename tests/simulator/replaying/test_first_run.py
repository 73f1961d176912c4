from contextlib import nullcontext

import pytest

from nextclick.simulator.models.fitting import Resources, start_engine
from nextclick.simulator.models.named import name_models
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import split_log
from nextclick.simulator.replaying import first_run


@pytest.fixture
def orders(monkeypatch):
    asked = []
    monkeypatch.setattr(first_run, "compiled_ahead", lambda *order: nullcontext(asked.append(order) is None))
    return asked


def test_the_form_that_is_compiled_ahead_is_the_one_that_a_replay_calls(orders, shop):
    models = name_models(["pop", "stan"])
    with first_run.models_compiled_ahead(models, Resources(2)) as is_compiling:
        assert is_compiling
        first_run.compile_engine()
    start_engine(split_log(shop, Rules()).history, models, Resources(2))
    [(kernel, arguments)] = orders
    assert tuple(map(kernel.typeof_pyval, arguments)) in kernel.overloads


def test_a_replay_on_one_thread_starts_no_second_process(orders):
    with first_run.models_compiled_ahead(name_models(["stan"]), Resources(1)) as is_compiling:
        assert not is_compiling
    assert not orders
