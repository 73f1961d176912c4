import sys

import numba
import pytest

from nextclick.recommenders.kernels.ahead import compiled_ahead
from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.kernels.ranking import item_of_key


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Makes a kernel as a new process would, with a cache that starts empty."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "kernels"))
    return lambda: hot_kernel(item_of_key.py_func)


def test_the_other_process_compiles_a_kernel_unless_the_cache_has_it(fresh):
    kernel = fresh()
    with compiled_ahead(kernel, (0,)) as started:
        assert started
        assert kernel(-1) == 0
    assert not kernel.stats.cache_misses
    with compiled_ahead(fresh(), (0,)) as started:
        assert not started


@pytest.mark.parametrize("python", ["/bin/false", "/no/such/program"])
def test_the_kernel_is_compiled_here_if_the_other_process_fails(fresh, monkeypatch, python):
    monkeypatch.setattr(sys, "executable", python)
    kernel = fresh()
    with compiled_ahead(kernel, (0,)):
        assert kernel(-1) == 0
    assert kernel.stats.cache_misses


def test_the_other_process_ends_with_the_block(fresh):
    kernel = fresh()
    with compiled_ahead(kernel, (0,)):
        process = kernel.compiled_by
    assert process.returncode < 0


def test_no_process_is_started_for_a_cache_that_cannot_be_written(fresh, tmp_path):
    (tmp_path / "kernels").write_text("a file is in the way")
    with compiled_ahead(fresh(), (0,)) as started:
        assert not started
