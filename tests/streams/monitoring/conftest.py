import pytest

from nextclick.simulator.events.log import Log
from nextclick.simulator.models.fitting import Resources, start_engine
from nextclick.simulator.models.named import name_models
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import split_log
from nextclick.simulator.replaying.embedded import open_run
from tests.simulator.hostile_ids import with_hostile_ids
from tests.simulator.reports.browser import chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def run_and_steps(shop):
    split = split_log(Log.from_frame(with_hostile_ids(shop)).noting(*shop.notes), Rules())
    named_models = name_models(["pop", "sr"])
    engine = start_engine(split.history, named_models, Resources(1)).engine
    return open_run(split, named_models), [engine.step(clicks) for clicks, _ in batches(split, size=100)]
