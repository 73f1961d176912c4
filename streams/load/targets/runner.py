"""What the three kinds of target have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event
from time import monotonic

from nextclick.simulator.models.fitting import Resources
from nextclick.streams.http.process import ready_for_traffic
from nextclick.streams.load.results.responses import Responses
from nextclick.streams.load.traffic.workload import Workload


class Runner(ABC):
    label: str

    @abstractmethod
    def run(self, workload: Workload, resources: Resources) -> Responses:
        """Returns when every request has been answered or given up."""


def supervise(
    send: Callable[[Event], Responses], seconds: float, resources: Resources, check: Callable[[], None] = lambda: None
) -> Responses:
    """`send` gets a thread of its own, free of progress bars, Ctrl-C and any event loop that the caller runs."""
    stop = Event()
    with ready_for_traffic(), ThreadPoolExecutor(1, "nextclick-load") as executor:
        started = monotonic()
        sending = executor.submit(send, stop)
        try:
            while not wait([sending], timeout=0.25).done:
                resources.progress("Sending", min(0.99, (monotonic() - started) / seconds))
                check()
        finally:
            stop.set()
    resources.progress("Sending", 1)
    return sending.result()
