"""Sends a workload to an HTTP service on schedule, whether or not earlier requests have been answered."""

import asyncio
from collections import deque
from dataclasses import dataclass
from threading import Event
from time import monotonic

from nextclick.recommenders.interface import NO_ITEM, RECENT_CLICKS
from nextclick.simulator.scoring.ranks import rank_of_id
from nextclick.streams.load.results.responses import NO_LIST, TIMED_OUT, Responses
from nextclick.streams.load.targets.connections import ConnectionPool
from nextclick.streams.load.targets.list_path import ListPath
from nextclick.streams.load.targets.template import RequestTemplate
from nextclick.streams.load.traffic.workload import Workload

SWEEP_SECONDS = 0.05
_QUOTED_BYTES = 120
_MOST_AT_ONCE = 1024  # a generator that is behind must still read its answers


@dataclass(frozen=True)
class Endpoint:
    template: RequestTemplate
    list_path: ListPath
    k: int
    timeout: float
    connections: int

    def explain(self, cause: str, answer: bytes) -> str:
        """Why a request failed, with the start of what came back."""
        where = f" at --list-path {self.list_path.text}" if cause == NO_LIST else ""
        start = answer[:_QUOTED_BYTES].decode(errors="replace")
        return f"{cause}{where}: {start!r}" if start else f"{cause}{where}"


def fault_of(status: int) -> str:
    """Of an answer that gave no list."""
    return f"got HTTP {status}" if status >= 300 else NO_LIST


class Sender:
    """A session's next click waits for the answer to its last one. Its latency still counts from its planned time."""

    def __init__(self, endpoint: Endpoint, workload: Workload) -> None:
        self.responses = Responses(workload.size)
        self.last_bad_answer = b""
        self._endpoint = endpoint
        self._workload = workload
        # Indexing a memoryview gives plain numbers, several times faster than indexing its array.
        self._due = workload.due.data
        self._sessions = workload.sessions.data
        self._items = workload.items.data
        self._times = workload.times.data
        self._targets = workload.targets.data
        self._behind: dict[int, deque[int]] = {}  # for each session with a request under way
        self._prefixes: dict[int, list[str]] = {}
        self._pool = ConnectionPool(endpoint.template, endpoint.connections, self)

    def run(self, stop: Event) -> Responses:
        asyncio.run(self._send_all(stop))
        self.responses.held_for_connection = self._pool.held
        self.responses.retried = self._pool.retried
        return self.responses

    def render(self, request: int) -> bytes:
        template = self._endpoint.template
        workload = self._workload
        session = self._sessions[request]
        prefix = [workload.item_ids[self._items[request]]]
        if template.needs_prefix:
            prefix = self._prefixes[session] = (self._prefixes.get(session, []) + prefix)[-RECENT_CLICKS:]
        return template.render(workload.session_id(session), prefix, self._times[request])

    def is_overdue(self, request: int) -> bool:
        return self._age(request) > self._endpoint.timeout

    def answered(self, request: int, status: int, body: bytes) -> None:
        latency = self._age(request)
        endpoint = self._endpoint
        if latency > endpoint.timeout:
            return self.failed(request, TIMED_OUT)
        if status >= 300 or (listed := endpoint.list_path.read(body)) is None:
            self.last_bad_answer = body
            return self.failed(request, fault_of(status))
        self.responses.latencies[request] = latency
        if not listed:
            self.responses.empty_lists += 1
        if self._targets[request] != NO_ITEM:
            ids = list(map(str, listed[: endpoint.k]))
            target = self._workload.item_ids[self._targets[request]]
            self.responses.ranks[request] = rank_of_id(ids, target)
        return self._let_session_go_on(request)

    def failed(self, request: int, cause: str) -> None:
        self.responses.error_causes[cause] += 1
        self._let_session_go_on(request)

    async def _send_all(self, stop: Event) -> None:
        due = self._due
        size = self._workload.size
        lags = self.responses.lags
        self._start = monotonic()
        request = 0
        next_sweep = 0.0
        while (request < size or self._behind) and not stop.is_set():
            now = monotonic() - self._start
            end = min(size, request + _MOST_AT_ONCE)
            while request < end and due[request] <= now:
                lags[request] = now - due[request]
                self._release(request)
                request += 1
            self._pool.dispatch()
            if now >= next_sweep:
                self._pool.abandon_silent(self._endpoint.timeout)
                next_sweep = now + SWEEP_SECONDS
            await asyncio.sleep(min(-self._age(request), SWEEP_SECONDS) if request < size else SWEEP_SECONDS)
        self._pool.close()
        await asyncio.sleep(0)  # a transport closes its socket on the loop's next turn

    def _age(self, request: int) -> float:
        return monotonic() - self._start - self._due[request]

    def _release(self, request: int) -> None:
        session = self._sessions[request]
        if session in self._behind:
            self._behind[session].append(request)
            self.responses.held_for_session += 1
        else:
            self._behind[session] = deque()
            self._pool.add(request)

    def _let_session_go_on(self, request: int) -> None:
        session = self._sessions[request]
        if self._behind[session]:
            self._pool.add(self._behind[session].popleft())
        else:
            del self._behind[session]
