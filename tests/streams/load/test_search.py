from types import SimpleNamespace

import pytest

from nextclick.streams.load.search import find_max


def searched(capacity, start=100, generator=10**9):
    def run(number, rate):
        verdict = "generator_behind" if rate > generator else "passed" if rate <= capacity else "failed"
        return SimpleNamespace(rate=rate, verdict=verdict)

    return find_max(run, start, most=10**6)


@pytest.mark.parametrize("capacity", [1, 7, 99, 100, 5432, 90_000])
def test_it_ends_within_a_tenth_of_the_capacity(capacity):
    search = searched(capacity)
    assert capacity / 1.1 <= search.max_rate == search.best.rate <= capacity
    assert search.verdict == "passed"


def test_it_fails_when_no_rate_passes():
    search = searched(0)
    assert (search.max_rate, search.best.rate, search.verdict) == (None, 1, "failed")


def test_a_limit_of_the_generators_is_not_reported_as_the_targets():
    assert searched(9000, generator=5000).verdict == "generator_behind"
    assert searched(4000, generator=5000).verdict == "passed"
