"""Stand-ins for a user's service, and logs to send them."""

import asyncio
from contextlib import contextmanager
from itertools import count
from threading import Thread

from aiohttp import web

from nextclick.simulator.events.times import format_time
from nextclick.streams.listening import LOOPBACK, listen, url_of
from nextclick.streams.load.options import Load, Target
from nextclick.streams.load.stress import stress_test
from tests.support import START, log_of

QUERY = "/?session={session}&item={item}"
CUT = START + 3_600_000
PATIENT = {"deadline": "60s", "timeout": "60s"}


def unique_walks(sessions=400, length=4):
    """Two hours in which session n clicks items 10n, 10n + 1 and so on: only its twin could predict it."""
    step = 7200 / sessions
    return log_of(*((n, 10 * n + at, n * step + 10 * at) for n in range(sessions) for at in range(length)))


@contextmanager
def _running(protocol_factory_of, tls=None):
    loop = asyncio.new_event_loop()
    thread = Thread(target=loop.run_forever)
    thread.start()

    async def start(listener):
        return await loop.create_server(protocol_factory_of(), sock=listener, backlog=1024, ssl=tls)

    async def stop(server):
        server.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    with listen(LOOPBACK, 0) as listener:
        server = asyncio.run_coroutine_threadsafe(start(listener), loop).result()
        try:
            yield url_of(listener).replace("http", "https" if tls else "http")
        finally:
            asyncio.run_coroutine_threadsafe(stop(server), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()


def service(answer, tls=None):
    """`answer` is a coroutine function from a request to a response, or to what should be sent as JSON."""

    async def handle(request):
        answered = await answer(request)
        return answered if isinstance(answered, web.StreamResponse) else web.json_response(answered)

    return _running(lambda: web.Server(handle, access_log=None), tls)


def fixed_bytes_service(reply):
    """Answers anything with these bytes, and closes the connection."""

    class Fixed(asyncio.Protocol):
        def connection_made(self, transport):
            self.transport = transport

        def data_received(self, data):
            self.transport.write(reply)
            self.transport.close()

    return _running(lambda: Fixed)


def one_answer_service(received):
    """Keeps a connection open after its first answer, and closes it on the next request, as at an idle timeout."""

    class OneAnswer(asyncio.Protocol):
        has_answered = False

        def connection_made(self, transport):
            self.transport = transport

        def data_received(self, data):
            if self.has_answered:
                self.transport.close()
                return
            self.has_answered = True
            received.append(data)
            self.transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\n[1]")

    return _running(lambda: OneAnswer)


def failing_after_probe(failure, every=1):
    """Answers the trial request well, and then fails one request in `every`."""
    arrivals = count()

    async def answer(request):
        number = next(arrivals)
        return failure(request) if number and number % every == 0 else await second_is_right(request)

    return service(answer)


async def second_is_right(request):
    return [-1, int(request.query["item"]) + 1]


def stress_url(url, require=(), target=None, options=None, out=None, **load):
    load = Load(**{"rate": 200, "duration": "200ms"} | PATIENT | load)
    options = {"cut": format_time(CUT)} | (options or {})
    return stress_test(unique_walks(), Target(url=url, **target or {}), load, require, options, out=out)
