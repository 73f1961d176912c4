"""Serves the live page, and pushes its state as server-sent events."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from aiohttp import web

from nextclick.simulator.reports.pages.html import ASSETS, plotly_script
from nextclick.streams.monitoring.dashboard.view import View

UPDATE_SECONDS = 1.0
MAX_VIEWERS = 100

_OWN_ASSETS = Path(__file__).parent / "assets"
_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:",
    "X-Content-Type-Options": "nosniff",
}


class Dashboard:
    """A view is made only while a page is open, and once for all of them."""

    def __init__(self, app: web.Application, view: Callable[[], View]) -> None:
        self._view = view
        self._viewers = 0
        self._closing = asyncio.Event()
        self._made_at, self._event, self._is_final = -UPDATE_SECONDS, b"", False
        shared = (ASSETS / "page.css", ASSETS / "charts.js", plotly_script())
        self._files = {f"/{path.name}": path for path in (*shared, *_OWN_ASSETS.iterdir())}
        self._files["/"] = self._files.pop("/index.html")
        app.add_routes([web.get("/events", self._events, allow_head=False)])
        app.add_routes(web.get(route, self._file) for route in self._files)
        app.on_shutdown.append(self._close)

    async def _file(self, request: web.Request) -> web.FileResponse:
        return web.FileResponse(self._files[request.path], headers=_HEADERS)

    async def _events(self, request: web.Request) -> web.StreamResponse:
        if self._viewers >= MAX_VIEWERS:
            raise web.HTTPServiceUnavailable(text=f"The dashboard is open in {MAX_VIEWERS} places already.\n")
        response = web.StreamResponse(headers=_HEADERS | {"Content-Type": "text/event-stream"})
        self._viewers += 1
        try:
            with suppress(ConnectionError):
                await response.prepare(request)
                await self._push(response)
        finally:
            self._viewers -= 1
        return response

    async def _push(self, response: web.StreamResponse) -> None:
        """The last event goes out as the server closes, so a page sees the end of a run that does not linger."""
        while True:
            self._refresh()
            is_last = self._is_final or self._closing.is_set()
            await response.write(self._event)
            if is_last:
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), UPDATE_SECONDS)

    def _refresh(self) -> None:
        now = asyncio.get_running_loop().time()
        if now - self._made_at >= UPDATE_SECONDS / 2:
            view = self._view()
            self._made_at, self._is_final = now, view.is_final
            self._event = b"data: " + msgspec.json.encode(view) + b"\n\n"

    async def _close(self, app: web.Application) -> None:
        self._made_at = -UPDATE_SECONDS
        self._closing.set()
