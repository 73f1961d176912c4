"""Mounts the live page in aiohttp, and pushes its state as server-sent events."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from aiohttp import web

from nextclick.streams.monitoring.dashboard.site import EVENTS_PATH, HEADERS, UPDATE_SECONDS, documents, event_of
from nextclick.streams.monitoring.dashboard.view import View

MAX_VIEWERS = 100


class Dashboard:
    def __init__(self, app: web.Application, view: Callable[[], View]) -> None:
        self._view = view
        self._files = documents(view)
        self._event = self._files.pop(EVENTS_PATH)
        self._viewers = 0
        self._closing = asyncio.Event()
        app.add_routes([web.get(EVENTS_PATH, self._events, allow_head=False)])
        app.add_routes(web.get(path, self._file) for path in self._files)
        app.on_shutdown.append(self._close)

    async def _file(self, request: web.Request) -> web.Response:
        file = self._files[request.path]
        return web.Response(body=file.read(), headers=HEADERS | {"Content-Type": file.content_type})

    async def _events(self, request: web.Request) -> web.StreamResponse:
        if self._viewers >= MAX_VIEWERS:
            raise web.HTTPServiceUnavailable(text=f"The dashboard is open in {MAX_VIEWERS} places already.\n")
        response = web.StreamResponse(headers=HEADERS | {"Content-Type": self._event.content_type})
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
        while not self._closing.is_set():
            await response.write(self._event.read())
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), UPDATE_SECONDS)
        await response.write(event_of(self._view()))

    async def _close(self, app: web.Application) -> None:
        self._closing.set()
