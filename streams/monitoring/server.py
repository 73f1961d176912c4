"""Serves a run's metrics and live page from a thread of its own."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from threading import Thread
from typing import Self

from aiohttp import web
from aiohttp.typedefs import Handler

from nextclick.streams.access import Access
from nextclick.streams.listening import listen, url_of
from nextclick.streams.monitoring.board import Board
from nextclick.streams.monitoring.dashboard.routes import Dashboard
from nextclick.streams.monitoring.dashboard.view import View
from nextclick.streams.monitoring.metrics import CONTENT_TYPE, exposition

_SECONDS_BETWEEN_CHECKS = 1


class RunServer:
    """A context manager. Until it is given a board, and while that catches up, `/metrics` answers 503."""

    def __init__(self, host: str, port: int, allow_host: Sequence[str] = ()) -> None:
        self._access = Access(host, allow_host)
        self._listener = listen(host, port)
        self.url = url_of(self._listener)
        self._board: Board | None = None
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever, name="nextclick-http", daemon=True)
        app = web.Application(middlewares=[self._guard])
        app.router.add_get("/metrics", self._metrics)
        app.cleanup_ctx.append(self._checking)
        Dashboard(app, self._view)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)

    def describe(self) -> str:
        return f"Dashboard at {self.url}, metrics at {self.url}/metrics"

    def show_board(self, board: Board) -> None:
        self._board = board

    def __enter__(self) -> Self:
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """Open pages get a last view, with the cause if an error ends the block."""
        if self._board and isinstance(error, Exception):
            self._board.fail(error)
        elif self._board:
            self._board.stop()
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self) -> None:
        await self._runner.setup()
        await web.SockSite(self._runner, self._listener).start()

    async def _checking(self, app: web.Application) -> AsyncIterator[None]:
        """Looks for faults while the server runs, so that one that nobody watched still leaves a note."""

        async def keep_checking() -> None:
            while True:
                await asyncio.sleep(_SECONDS_BETWEEN_CHECKS)
                if self._board:
                    self._board.check()

        task = asyncio.create_task(keep_checking())
        yield
        task.cancel()
        await asyncio.wait([task])

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if objection := self._access.objection(request.headers.get("Host", ""), request.headers.get("Origin", "")):
            raise web.HTTPForbidden(text=f"Refused: {objection}.\n")
        return await handler(request)

    def _view(self) -> View:
        return self._board.view() if self._board else View()

    async def _metrics(self, request: web.Request) -> web.Response:
        if self._board is None or self._board.is_catching_up:
            return web.Response(status=503, text="The totals are not known yet.\n")
        return web.Response(body=exposition(self._board), headers={"Content-Type": CONTENT_TYPE})
