"""Ctrl-C, and the signals that count as it: SIGTERM, and the SIGHUP of a terminal that closes."""

import os
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

_SECONDS_BETWEEN_TRIES = 0.05
_MOST_TRIES = 100


@contextmanager
def signals_as_interrupts() -> Iterator[None]:
    """Inside, each of the signals raises KeyboardInterrupt, though not in the middle of an import.

    There, libraries swallow it or turn it into another error. So the signal is sent again a moment later, for some
    seconds at most, in case the import hangs.
    """
    tries: list[threading.Timer] = []

    def interrupt(number: int, frame: FrameType | None) -> None:
        if not _is_importing(frame) or len(tries) >= _MOST_TRIES:
            raise KeyboardInterrupt
        again = threading.Timer(_SECONDS_BETWEEN_TRIES, signal.pthread_kill, (threading.get_ident(), number))
        again.start()
        tries.append(again)

    with _handled_by(interrupt):
        try:
            yield
        finally:
            for again in tries:
                again.join()  # a signal that was put off still counts if the block ends first


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Inside, the signals set the event, to ask for a stop at a safe point. Off the main thread nothing sets it."""
    stop = threading.Event()

    def request(*_: object) -> None:
        # A handler can run while this thread holds the event's lock, so another thread must set it.
        threading.Thread(target=stop.set).start()

    with _handled_by(request):
        yield stop


@contextmanager
def _handled_by(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    def handle(number: int, frame: FrameType | None) -> None:
        if number == signal.SIGHUP:
            _discard_output_to_closed_terminal()
        handler(number, frame)

    signals = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # a job under `nohup` is meant to outlive its terminal
        signals.append(signal.SIGHUP)
    on_main_thread = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, handle) for number in signals if on_main_thread}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


def _discard_output_to_closed_terminal() -> None:
    """Writing to it fails, which would turn an orderly stop into an error."""
    for descriptor in (1, 2):
        try:
            os.write(descriptor, b"")
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def _is_importing(frame: FrameType | None) -> bool:
    callers = traceback.walk_stack(frame) if frame else ()
    return any(caller.f_code.co_filename == "<frozen importlib._bootstrap>" for caller, _ in callers)
