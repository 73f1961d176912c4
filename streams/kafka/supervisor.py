"""Keeps a worker process running for each shard."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from threading import Event, Lock, Thread

from nextclick.errors import EXIT_BAD_INPUT, EXIT_INTERRUPTED, InputError
from nextclick.streams.children import Child, start_nextclick
from nextclick.streams.kafka.protocol.shards import Shard

_FRUITLESS_DEATHS = 5


class Supervisor:
    """A worker that is killed is started again. One that gives up, or keeps dying at one click, fails the run."""

    def __init__(
        self,
        arguments: Sequence[str],
        environment: Mapping[str, str],
        folder: Path,
        reached: Callable[[Shard], int],
        announce: Callable[[str], None],
    ) -> None:
        """`arguments` are those of `nextclick worker` that all shards share."""
        self._arguments = arguments
        self._environment = environment
        self._folder = folder
        self._reached = reached
        self.listeners = [announce]
        """Each is told when a worker dies."""
        self._children: dict[Shard, Child] = {}
        self._closed = Event()
        self._lock = Lock()
        self._failure: Exception | None = None

    def start(self, shard: Shard) -> None:
        Thread(target=self._tend, args=[shard], name=f"nextclick-{shard}", daemon=True).start()

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def close(self) -> None:
        """A worker has nothing to save, so it is simply killed."""
        with self._lock:
            self._closed.set()
        for child in self._children.values():
            child.kill()

    def _tend(self, shard: Shard) -> None:
        deaths: list[int] = []
        try:
            while (child := self._spawn(shard)) and (code := child.wait()) and not self._closed.is_set():
                if code == EXIT_BAD_INPUT:
                    raise InputError(child.last_error())
                if code > 0 and code != EXIT_INTERRUPTED:
                    raise InputError(f"the worker for {shard} exited with {code}: {child.last_error()}")
                deaths.append(self._reached(shard))
                if deaths.count(deaths[-1]) == _FRUITLESS_DEATHS:
                    raise InputError(
                        f"the worker for {shard} died {_FRUITLESS_DEATHS} times at click {deaths[-1]} (exit {code})"
                    )
                for tell in self.listeners:
                    tell(f"The worker for {shard} died (exit {code}); starting it again.")
        except Exception as error:
            self._failure = error

    def _spawn(self, shard: Shard) -> Child | None:
        arguments = ["worker", *self._arguments, f"--shard={shard.index}", f"--workers={shard.count}"]
        log = self._folder / f"worker-{shard.index}.log"
        with self._lock:
            if self._closed.is_set():
                return None
            self._children[shard] = start_nextclick(arguments, log, self._environment)
            return self._children[shard]
