import pytest

from nextclick.simulator.rules import Rules
from nextclick.simulator.split import split_log
from tests.streams.http.serving import saved_bundle, service_of, serving


@pytest.fixture(scope="session")
def split(shop):
    return split_log(shop, Rules())


@pytest.fixture(scope="session")
def bundle(split, tmp_path_factory):
    return saved_bundle(tmp_path_factory.mktemp("bundles") / "stan", split, "stan")


@pytest.fixture(scope="module")
def server(bundle):
    with serving(service_of(bundle, clock="wall")) as client:
        yield client
