import pytest

from nextclick.simulator.replaying.options import load_split


@pytest.fixture(scope="session")
def split(shop):
    return load_split(shop, {})
