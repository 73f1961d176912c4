import pytest

from nextclick.simulator.events.log import Log
from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.models.named import NamedModel, name_models
from nextclick.simulator.protocol.split import split_log
from nextclick.simulator.replaying.embedded import open_run, replay_embedded
from nextclick.simulator.replaying.options import period_of, rules_of
from tests.simulator.hostile_ids import SCRIPT, with_hostile_ids


@pytest.fixture(scope="package")
def replay(shop, tmp_path_factory):
    """Replays the shop, with hostile ids, into a new folder."""
    log = Log.from_frame(with_hostile_ids(shop)).noting(*shop.notes)

    def into_folder(*models, **options):
        folder, named_models = tmp_path_factory.mktemp("run"), name_models(models)
        split = split_log(log, rules_of(options), period_of(options))
        replay_embedded(
            open_run(split, named_models, folder, "nextclick replay shop.csv"), split, named_models, Resources(1)
        )
        return folder

    return into_folder


@pytest.fixture(scope="package")
def run(replay):
    return replay("sr", NamedModel(SCRIPT, NamedModel.of("pop").source))
