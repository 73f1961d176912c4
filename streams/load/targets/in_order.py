"""The user's service as a contestant in a replay: it is asked about each click in turn, with no deadline."""

import asyncio
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from time import monotonic

from nextclick.recommenders.interface import RECENT_CLICKS, Sessions
from nextclick.simulator.events.batch import Events
from nextclick.simulator.replaying.outside.contestant import Contestant, ContestantError
from nextclick.streams.load.targets.connections import ConnectionPool
from nextclick.streams.load.targets.over_http import SWEEP_SECONDS, Endpoint, fault_of


class ServiceContestant(Contestant):
    """One request is under way at a time, so a service that learns sees the clicks in the log's order.

    The first failure ends the run. To grade it as a miss would wrong the service, and to leave it out would spare the
    service the clicks that it finds hard.
    """

    origin = "service"
    clicks_at_once = 32

    def __init__(self, name: str, endpoint: Endpoint, item_ids: Sequence[str]) -> None:
        """`item_ids` are the log's."""
        super().__init__(name)
        self._endpoint = endpoint
        self._item_ids = item_ids
        self._n_asked = 0
        self._thread = ThreadPoolExecutor(1, "nextclick-service")  # the caller may run an event loop of its own
        self._loop = asyncio.new_event_loop()
        self._pool = ConnectionPool(endpoint.template, 1, self)
        # The request that is under way.
        self._message = b""
        self._started = 0.0
        self._answer: asyncio.Future[list[str]] = self._loop.create_future()

    def lists_for(self, clicks: Events, prefixes: Sessions) -> list[list[str]]:
        messages = list(self._messages(clicks, prefixes))
        return self._thread.submit(self._loop.run_until_complete, self._ask_all(messages)).result()

    def close(self) -> None:
        self._thread.submit(self._loop.run_until_complete, self._hang_up()).result()
        self._thread.shutdown()
        self._loop.close()

    # The pool calls these four about the one request that is under way.

    def render(self, request: int) -> bytes:
        return self._message

    def is_overdue(self, request: int) -> bool:
        return monotonic() - self._started > self._endpoint.timeout

    def answered(self, request: int, status: int, body: bytes) -> None:
        listed = self._endpoint.list_path.read(body) if status < 300 else None
        if listed is None:
            self.failed(request, self._endpoint.explain(fault_of(status), body))
        elif not self._answer.done():
            self._answer.set_result(list(map(str, listed[: self._endpoint.k])))

    def failed(self, request: int, cause: str) -> None:
        if not self._answer.done():
            self._answer.set_exception(ContestantError(f"request {request:,} to the service {self.name} {cause}"))

    def _messages(self, clicks: Events, prefixes: Sessions) -> Iterator[bytes]:
        template = self._endpoint.template
        latest = prefixes.latest(RECENT_CLICKS if template.needs_prefix else 1)
        for session, time, start, end in zip(
            clicks.sessions, clicks.times.tolist(), latest.starts, latest.ends, strict=True
        ):
            yield template.render(session, [self._item_ids[item] for item in latest.clicks["item"][start:end]], time)

    async def _ask_all(self, messages: list[bytes]) -> list[list[str]]:
        return [await self._ask(message) for message in messages]

    async def _ask(self, message: bytes) -> list[str]:
        self._n_asked += 1
        self._message = message
        self._started = monotonic()
        self._answer = self._loop.create_future()
        self._pool.add(self._n_asked)
        while not self._answer.done():
            self._pool.dispatch()
            self._pool.abandon_silent(self._endpoint.timeout)
            await asyncio.wait([self._answer], timeout=SWEEP_SECONDS)
        return self._answer.result()

    async def _hang_up(self) -> None:
        self._pool.close()
        for connecting in asyncio.all_tasks() - {asyncio.current_task()}:
            connecting.cancel()
            with suppress(asyncio.CancelledError):
                await connecting
        await asyncio.sleep(0)  # a transport closes its socket on the loop's next turn
