"""Shares a kernel's work among threads when it is over in less time than it takes to wake one.

The thread that has the work posts it on a board, as a tuple and a number of portions. Helpers run the same kernel, and
stay in it between one piece of work and the next, so that they need neither waking nor the GIL:

    post(board, work, portions)                 # only the thread that has the work
    portion = next_portion(board, is_helper)    # these three are repeated until it gives NO_PORTION
    do(posted(board, work), portion)
    finish_portion(board)

Nobody waits for a helper that has taken no portion, so one that is late delays nothing. A thread that waits offers
its core to others, so a busy machine loses little by it.
"""

import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.kernels.instructions import address_in, fetch_add

NO_PORTION = -1

# Places on a board
_UNTAKEN = 0
_UNFINISHED = 1
_WORK = 16  # on other cache lines than the counts
_BOARD_SIZE = 256

_PATIENCE = 1000  # looks at an empty board before a helper goes to sleep: about half a millisecond

_offer_core = types.ExternalFunction("SwitchToThread" if sys.platform == "win32" else "sched_yield", types.int32())


class Crew:
    """A board, and the threads that help with what is posted on it."""

    def __init__(self, n_helpers: int) -> None:
        self.board = np.zeros(_BOARD_SIZE, np.int64)
        self._pool = ThreadPoolExecutor(max(1, n_helpers), thread_name_prefix="nextclick-helper")
        self._shifts: dict[int, Future[None]] = {}

    def wake(self, n_helpers: int, help_out: Callable[[int], None]) -> None:
        """Has each of the first helpers that is asleep call `help_out` with its number, from 1."""
        for helper in range(1, n_helpers + 1):
            shift = self._shifts.get(helper)
            if shift is None or shift.done():
                if shift:
                    shift.result()  # raises what the helper raised
                self._shifts[helper] = self._pool.submit(help_out, helper)


@hot_kernel
def post(board: np.ndarray, work: tuple[Any, ...], portions: int) -> None:
    """The board holds the addresses of the work's arrays, which is safe because the poster outstays every portion."""
    _write_work(board, work)
    fetch_add(board[_UNFINISHED:], portions)
    _release(board[_UNTAKEN:], portions)


@hot_kernel
def next_portion(board: np.ndarray, is_helper: bool) -> int:
    """Waits for one, the highest first. Gives NO_PORTION to the poster once all are done, and to a tired helper."""
    looks = 0
    while looks < _PATIENCE if is_helper else fetch_add(board[_UNFINISHED:], 0) > 0:
        if board[_UNTAKEN] > 0:
            untaken = fetch_add(board[_UNTAKEN:], -1)
            if untaken > 0:
                return untaken - 1
        _offer_core()
        looks += 1
    return NO_PORTION


@hot_kernel
def finish_portion(board: np.ndarray) -> None:
    fetch_add(board[_UNFINISHED:], -1)


@intrinsic
def posted(typing_context: Any, board: Any, example: Any) -> Any:
    """The work that the portion in hand belongs to. It has the types of the example."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address_of_work(context, builder, board, *arguments))

    return example(board, example), generate


@intrinsic
def _write_work(typing_context: Any, board: Any, work: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[1], _address_of_work(context, builder, board, *arguments))

    return types.void(board, work), generate


def _address_of_work(context: Any, builder: Any, board_type: Any, board: Any, work: Any) -> Any:
    assert context.get_abi_sizeof(work.type) <= (_BOARD_SIZE - _WORK) * 8, "the work does not fit on a board"
    address = address_in(context, builder, board_type, board, context.get_constant(types.intp, _WORK))
    return builder.bitcast(address, work.type.as_pointer())


@intrinsic
def _release(typing_context: Any, counter: Any, value: Any) -> Any:
    """Sets `counter[0]`. A thread that sees the value also sees all that this one wrote before."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = address_in(context, builder, counter, arguments[0], context.get_constant(types.intp, 0))
        builder.store_atomic(arguments[1], address, "release", align=8)

    return types.void(counter, counter.dtype), generate
