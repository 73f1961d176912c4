"""Reading an `Update` inside a kernel."""

import numpy as np

from nextclick.recommenders.kernels.compiler import hot_kernel


@hot_kernel
def first_new_place(clicks: np.ndarray, start: int, end: int, first_new: int) -> int:
    """The index of the first click in `clicks[start:end]` whose `seq` is `first_new` or more, or `end` if none is.

    It searches from the end, so the clicks that were learned before cost nothing.
    """
    if clicks[start]["seq"] >= first_new:
        return start
    while clicks[end - 1]["seq"] >= first_new:
        end -= 1
    return end
