import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

pytest_plugins = ["tests.kafka_fixtures"]


@pytest.fixture(scope="session")
def shared_data():
    """Public research data that the project may not ship; see CONTRIBUTING.md."""
    folder = Path(os.environ.get("NEXTCLICK_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"the research data is not in {folder}; set NEXTCLICK_DATA")
    return folder


@pytest.fixture(scope="session")
def shop():
    from nextclick.simulator.events.synthetic import synthetic_shop

    return synthetic_shop(clicks=6000, items=200, days=4, seed=1)


@pytest.fixture(scope="session")
def shop_csv(shop, tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "clicks.csv"
    shop.to_frame().write_csv(path)
    return path
