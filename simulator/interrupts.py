"""Ctrl-C as a request to stop at the next safe point."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Inside, SIGINT and SIGTERM set the event instead of interrupting. Off the main thread nothing sets it."""
    stop = threading.Event()
    on_main_thread = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()

    def request(*_: object) -> None:
        # A handler can run while this thread holds the event's lock, so another thread must set it.
        threading.Thread(target=stop.set).start()

    previous = {number: signal.signal(number, request) for number in signals}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
