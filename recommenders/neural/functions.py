"""Elementary functions of a float32, good to about 2e-7. A loop that calls the C library's cannot be vectorised."""

import math

import numpy as np

from nextclick.recommenders.kernels.compiler import compiled

LEAST_EXPONENT = np.float32(-60)
"""`exp` goes no lower. That is as good as zero, yet far from the subnormal numbers, which are slow."""

_EXP_SERIES = tuple(np.float32(1 / math.factorial(power)) for power in range(7))
_ONE, _TWO = map(np.float32, (1, 2))

vectorised = compiled(fastmath={"contract", "nsz"})


@vectorised
def larger(left: np.float32, right: np.float32) -> np.float32:
    """One instruction, where `max` takes three to look for NaN."""
    return left if left > right else right


@vectorised
def exp(exponent: np.float32) -> np.float32:
    """For exponents up to 80: 2^n * exp(rest), the latter by its series."""
    exponent = larger(LEAST_EXPONENT, exponent)
    # Floats this large are whole, so the sum rounds to n, and has n + 127, the biased exponent, as its last bits.
    rounder = np.float32(1.5 * 2**23 + 127)
    rounded = exponent * np.float32(1 / math.log(2)) + rounder
    rest = exponent - (rounded - rounder) * np.float32(math.log(2))
    series = _EXP_SERIES[6]
    for power in range(5, -1, -1):
        series = series * rest + _EXP_SERIES[power]
    return series * np.int32(np.float32(rounded).view(np.int32) << 23).view(np.float32)


@vectorised
def sigmoid(value: np.float32) -> np.float32:
    return _ONE / (_ONE + exp(-larger(LEAST_EXPONENT, value)))


@vectorised
def tanh(value: np.float32) -> np.float32:
    return _TWO * sigmoid(_TWO * value) - _ONE
