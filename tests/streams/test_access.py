import pytest

from nextclick.errors import InputError
from nextclick.streams.access import Access

ACCESS = Access("box.lan", ["Recs.Shop.example"], ["https://Shop.example:443/", "http://localhost:3000"])


@pytest.mark.parametrize(
    "host",
    ["", "127.0.0.1:8000", "[::1]:80", "LOCALHOST", "a.localhost", "monitor:9464", "box.lan:1", "recs.shop.example."],
)
def test_addresses_local_names_and_allowed_names_are_answered(host):
    assert ACCESS.objection(host, "") is None


@pytest.mark.parametrize(
    "host", ["other.example", "localhost.other.example", "127.0.0.1.other.example", "a.recs.shop.example", "a@b", "["]
)
def test_any_other_name_is_refused_even_to_its_own_pages(host):
    assert "--allow-host" in ACCESS.objection(host, f"http://{host}")


def test_a_server_on_every_address_is_no_more_open_to_foreign_names():
    assert "--allow-host" in Access("0.0.0.0").objection("other.example:9464", "")


@pytest.mark.parametrize("origin", ["https://shop.example", "http://localhost:3000", "http://localhost:8000"])
def test_allowed_pages_and_the_servers_own_are_answered(origin):
    assert ACCESS.objection("localhost:8000", origin) is None


@pytest.mark.parametrize("origin", ["null", "http://shop.example", "http://localhost:3001", "http://192.0.2.1:8000"])
def test_any_other_page_is_refused(origin):
    assert "Origin" in ACCESS.objection("localhost:8000", origin)


@pytest.mark.parametrize(
    "allowed",
    [{"hosts": [host]} for host in ("*", "https://shop.example", "shop.example:80")]
    + [{"origins": [origin]} for origin in ("*", "shop.example", "https://shop.example/cart")],
)
def test_an_allowance_that_could_never_match_is_an_error(allowed):
    with pytest.raises(InputError, match="takes"):
        Access("127.0.0.1", **allowed)
