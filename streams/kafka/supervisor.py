"""Keeps a process running for each role."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from threading import Event, Lock, Thread
from time import monotonic
from typing import NamedTuple

from nextclick.errors import EXIT_BAD_INPUT, EXIT_INTERRUPTED, InputError
from nextclick.streams.children import Child, start_nextclick
from nextclick.streams.kafka.protocol.shards import Shard

_FRUITLESS_DEATHS = 5


class Role(NamedTuple):
    name: str
    """As a sentence would have it, such as "the worker for shard 0 of 2"."""
    arguments: Sequence[str]
    reached: Callable[[], str]
    """How far it has come, such as "at click 7"."""


def worker_role(shard: Shard, arguments: Sequence[str], reached: Callable[[Shard], str]) -> Role:
    own = [f"--shard={shard.index}", f"--workers={shard.count}"]
    return Role(f"the worker for {shard}", ["worker", *arguments, *own], lambda: reached(shard))


class Supervisor:
    """A role that is killed is started again. One that gives up, or keeps dying in one place, fails the run."""

    def __init__(
        self, environment: Mapping[str, str], folder: Path, announce: Callable[[str], None], is_endless: bool = False
    ) -> None:
        """What the roles print goes into `folder`. A run with no end also restarts a role that someone has stopped."""
        self._is_endless = is_endless
        self._environment = environment
        self._folder = folder
        self.listeners = [announce]
        """Each is told when a role dies."""
        self._children: dict[str, Child] = {}
        self._closed = Event()
        self._lock = Lock()
        self._failure: Exception | None = None

    def start(self, role: Role) -> None:
        Thread(target=self._tend, args=[role], name=f"nextclick: {role.name}", daemon=True).start()

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def stop(self, seconds: float) -> None:
        """Asks the roles to save their state and end, and waits so long for them."""
        with self._lock:
            self._closed.set()
        deadline = monotonic() + seconds
        for child in self._children.values():
            child.terminate()
        for child in self._children.values():
            child.wait(max(0.0, deadline - monotonic()))

    def close(self) -> None:
        """Every role can go on after a kill, so it is simply killed."""
        with self._lock:
            self._closed.set()
        for child in self._children.values():
            child.kill()

    def _tend(self, role: Role) -> None:
        deaths: list[str] = []
        try:
            while child := self._spawn(role):
                code = child.wait() or 0
                if self._closed.is_set() or (code == 0 and not self._is_endless):
                    return
                if code == EXIT_BAD_INPUT:
                    raise InputError(child.last_error())
                if code > 0 and code != EXIT_INTERRUPTED:
                    raise InputError(f"{role.name} exited with {code}: {child.last_error()}")
                deaths.append(role.reached())
                if deaths.count(deaths[-1]) == _FRUITLESS_DEATHS:
                    raise InputError(f"{role.name} died {_FRUITLESS_DEATHS} times {deaths[-1]} (exit {code})")
                for tell in self.listeners:
                    tell(f"{role.name.capitalize()} died (exit {code}); starting it again.")
        except Exception as error:
            self._failure = error

    def _spawn(self, role: Role) -> Child | None:
        with self._lock:
            if self._closed.is_set():
                return None
            log = self._folder / f"{role.name}.log"
            self._children[role.name] = start_nextclick(role.arguments, log, self._environment)
            return self._children[role.name]
