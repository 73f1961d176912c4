import gc

import numba
import numpy as np
import pytest

from nextclick.recommenders.kernels.compiler import compiled, hot_kernel, kernel, loop_kernel


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


def test_a_step_is_kept_only_inside_its_caller_and_python_can_still_call_it(tmp_path):
    @hot_kernel
    def times(number, factor=2):
        return number * factor

    @hot_kernel
    def caller(number):
        return times(number) + times(number, 3) + times(factor=0.5, number=number)

    assert caller(10) == 55
    assert [file.name.partition("-")[0] for file in tmp_path.glob("*/*")] == ["caller"]
    assert times(4, 5) == 20


def test_an_error_in_a_step_reaches_python_and_the_collector_is_back_on():
    @kernel
    def zeros(size):
        if size > 3:
            raise ValueError("too many")
        return np.zeros(size)

    caller = kernel(lambda size: len(zeros(size)))
    gc.enable()
    assert caller(3) == 3
    assert gc.isenabled()
    with pytest.raises(ValueError, match="too many"):
        caller(4)


def test_a_step_does_not_keep_the_loose_arithmetic_of_an_earlier_caller():
    is_nan = hot_kernel(lambda number: number != number)
    loose = compiled(fastmath=True)(lambda number: is_nan(number))
    strict = hot_kernel(lambda number: is_nan(number))
    assert not loose(1.0)
    assert strict(np.nan)


def test_a_function_that_numba_compiles_its_own_way_can_call_a_kernel():
    double = hot_kernel(lambda number: 2 * number)
    assert numba.njit(lambda number: double(number) + 1)(20) == 41


def test_a_loop_kernel_stays_a_function_of_its_own():
    @loop_kernel
    def tripled(number):
        return 3 * number

    caller = hot_kernel(lambda number: tripled(number) + 1)
    assert caller(2) == 7
    [code] = caller.inspect_llvm().values()
    assert any(line.startswith("define") and "tripled" in line for line in code.splitlines())
