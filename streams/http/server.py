"""The `serve` job: listens, keeps time, and drains when asked to stop."""

import asyncio
import socket
from collections.abc import Callable
from threading import Event
from time import monotonic

import uvloop

from nextclick.streams.access import Access
from nextclick.streams.http.batcher import Batcher
from nextclick.streams.http.connection import Connection
from nextclick.streams.http.endpoints import Endpoints
from nextclick.streams.http.item_file import ItemFileWatcher
from nextclick.streams.http.limits import REQUEST_SECONDS
from nextclick.streams.http.process import ready_for_traffic
from nextclick.streams.http.service import Service

_BACKLOG = 4096
_HEARTBEAT_SECONDS = 0.2


def run_server(
    service: Service,
    listener: socket.socket,
    access: Access,
    stop: Event,
    on_ready: Callable[[], None],
    item_file: ItemFileWatcher | None = None,
    tend: Callable[[], None] = lambda: None,
) -> None:
    """Serves until `stop` is set or the service fails, whose error is then raised. `tend` runs at each heartbeat."""
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # its connections inherit this
    with ready_for_traffic():
        uvloop.run(_serve(service, listener, access, stop, on_ready, item_file, tend))


async def _serve(
    service: Service,
    listener: socket.socket,
    access: Access,
    stop: Event,
    on_ready: Callable[[], None],
    item_file: ItemFileWatcher | None,
    tend: Callable[[], None],
) -> None:
    batcher = Batcher(service)
    endpoints = Endpoints(service, batcher, access)
    connections: set[Connection] = set()
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: Connection(endpoints, connections), sock=listener, backlog=_BACKLOG)
    watching = asyncio.create_task(item_file.watch(service)) if item_file else None
    try:
        on_ready()
        while not stop.is_set() and batcher.failure is None:
            service.keep_time()
            tend()
            if watching and watching.done():
                watching.result()  # it ends only by an error, and the table would go stale unnoticed
            now = monotonic()
            for connection in connections:
                connection.expire(now)
            await asyncio.sleep(_HEARTBEAT_SECONDS)
    finally:
        server.close()
        if watching:
            watching.cancel()
    endpoints.draining = True
    await _drain(connections)
    if batcher.failure is not None:
        raise batcher.failure


async def _drain(connections: set[Connection]) -> None:
    """Answers what has been sent or begun. The first wait is for the requests that are still on their way."""
    deadline = monotonic() + REQUEST_SECONDS
    await asyncio.sleep(_HEARTBEAT_SECONDS)
    while any(connection.is_busy for connection in connections) and monotonic() < deadline:
        await asyncio.sleep(_HEARTBEAT_SECONDS)
    for connection in connections:
        connection.close()
    await asyncio.sleep(0)  # a transport closes its socket on the loop's next turn
