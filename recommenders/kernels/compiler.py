"""The decorators that compile every kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba.core import event

from nextclick.recommenders.kernels.pipeline import Kernel

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(*, inlines: bool = True, **options: Any) -> Callable[[Function], Function]:
    """`numba.njit` with these options, cached for the user and free of the GIL."""

    def decorate(function: Function) -> Function:
        return cast(Function, Kernel(function, {"nogil": True, "error_model": "numpy"} | options, inlines))

    return decorate


kernel = compiled()

hot_kernel = compiled(_nrt=False)
"""For kernels that allocate nothing. They skip reference counting, which costs an atomic operation per array."""

loop_kernel = compiled(_nrt=False, inlines=False)
"""For a long loop that a large hot kernel calls. It stays a function of its own, and so has all the registers."""

view_kernel = compiled(inline="always")
"""For a step of a hot kernel that returns a slice, which only an inlined function may do."""


def with_fixed_types(kernel: Any) -> Callable[..., Any]:
    """A kernel that looks at its arguments' types only on the first call, as that takes 0.15 µs an array.

    The caller answers for every later call having the same dtypes, dimensions and layouts.
    """
    compiled_form = None

    def call(*arguments: Any) -> Any:
        nonlocal compiled_form
        compiled_form = compiled_form or kernel.compile(tuple(map(kernel.typeof_pyval, arguments)))
        return compiled_form(*arguments)

    return call


class CompilationListener(event.Listener):
    """Calls back the first time a kernel is missing from the cache."""

    def __init__(self, announce: Callable[[], None]) -> None:
        self._announcements = [announce]
        event.register("numba:compile", self)

    def on_start(self, compilation: event.Event) -> None:
        if self._announcements and compilation.data["dispatcher"].py_func.__module__.startswith("nextclick."):
            self._announcements.pop()()

    def on_end(self, compilation: event.Event) -> None:
        pass
