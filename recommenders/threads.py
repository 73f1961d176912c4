"""Runs a kernel on several threads at once."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="nextclick-kernel")


def run_shares(work: Callable[[int], None], shares: int) -> None:
    """Calls `work(0)` to `work(shares - 1)` side by side.

    Plain threads sleep when idle. Numba's own pool spins, which stalls workers that share their cores.
    """
    others = [_pool(shares - 1).submit(work, share) for share in range(1, shares)]
    work(0)
    for other in others:
        other.result()
