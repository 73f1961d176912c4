import pytest

from nextclick.simulator.entrants import Entrant, enter
from nextclick.simulator.fitting import Resources
from nextclick.simulator.logs.log import Log
from nextclick.simulator.options import period_of, rules_of
from nextclick.simulator.replay import open_run, replay_embedded
from nextclick.simulator.split import split_log
from tests.simulator.reports.browser import SCRIPT, with_hostile_ids


@pytest.fixture(scope="package")
def replay(shop, tmp_path_factory):
    """Replays the shop, with hostile ids, into a new folder."""
    log = Log.from_frame(with_hostile_ids(shop)).noting(*shop.notes)

    def into_folder(*models, **options):
        folder, entrants = tmp_path_factory.mktemp("run"), enter(models)
        split = split_log(log, rules_of(options), period_of(options))
        replay_embedded(open_run(split, entrants, folder, "nextclick replay shop.csv"), split, entrants, Resources(1))
        return folder

    return into_folder


@pytest.fixture(scope="package")
def run(replay):
    return replay("sr", Entrant(SCRIPT, Entrant.of("pop").source))
