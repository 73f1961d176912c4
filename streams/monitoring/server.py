"""Serves a run's metrics and live page from a thread of its own."""

import asyncio
from collections.abc import Sequence
from threading import Thread
from typing import Self

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client.registry import Collector

from nextclick.simulator.replaying.run import Run
from nextclick.streams.access import Access
from nextclick.streams.listening import listen, url_of
from nextclick.streams.monitoring.dashboard.recorder import Recorder
from nextclick.streams.monitoring.dashboard.routes import Dashboard
from nextclick.streams.monitoring.dashboard.view import View, view_of
from nextclick.streams.monitoring.metrics import CONTENT_TYPE, ScoreboardCollector, exposition


class RunServer:
    """A context manager. Until it is given a run, and while `withheld`, `/metrics` answers 503."""

    def __init__(self, host: str, port: int, allow_host: Sequence[str] = ()) -> None:
        self._access = Access(host, allow_host)
        self._listener = listen(host, port)
        self.url = url_of(self._listener)
        self.withheld = False
        """Set while the totals are being rebuilt, so that no exported counter ever goes down."""
        self.collectors: list[Collector] = []
        """Further metrics to export."""
        self._recorder: Recorder | None = None
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever, name="nextclick-http", daemon=True)
        app = web.Application(middlewares=[self._guard])
        app.router.add_get("/metrics", self._metrics)
        Dashboard(app, self._view)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)

    def describe(self) -> str:
        return f"Dashboard at {self.url}, metrics at {self.url}/metrics"

    def show(self, run: Run) -> None:
        """Call before the run's first step."""
        self._recorder = Recorder(run)
        run.observers.append(self._recorder)

    def __enter__(self) -> Self:
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self) -> None:
        await self._runner.setup()
        await web.SockSite(self._runner, self._listener).start()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if objection := self._access.objection(request.headers.get("Host", ""), request.headers.get("Origin", "")):
            raise web.HTTPForbidden(text=f"Refused: {objection}.\n")
        return await handler(request)

    def _view(self) -> View:
        return view_of(self._recorder, self.withheld) if self._recorder else View()

    async def _metrics(self, request: web.Request) -> web.Response:
        if self._recorder is None or self.withheld:
            return web.Response(status=503, text="The totals are not known yet.\n")
        body = exposition(ScoreboardCollector(self._recorder.run.scoreboard), *self.collectors)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE})
