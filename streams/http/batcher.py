"""The queue in front of the engine. It never waits for a batch to fill: a batch is whatever has arrived."""

import asyncio
from collections.abc import Callable
from http import HTTPStatus
from time import monotonic
from typing import Any

from nextclick.streams.http.messages import Click, Prefix, Refusal
from nextclick.streams.http.service import Answer, Service

Asker = Callable[[Answer], None]

_SECONDS_PER_BATCH = 0.02  # the engine runs on the event loop, so refusals and health checks wait this long
_SMALLEST_LIMIT = 16  # a model with a high cost per call must still get batches


class _Queue:
    """The waiting queries of one kind, a list for each thing that is known of them."""

    def __init__(self, answer: Callable[[list[Any], list[float]], list[Answer]]) -> None:
        self.answer = answer
        self.queries: list[Click | Prefix] = []
        self.arrivals: list[float] = []
        self.askers: list[Asker] = []


class Batcher:
    def __init__(self, service: Service) -> None:
        self.n_waiting = 0
        self.failure: Exception | None = None
        """What the service raised. It stopped in the middle of a step, so it can answer nothing more."""
        self._loop = asyncio.get_running_loop()
        self._queues = {Click: _Queue(service.click), Prefix: _Queue(lambda prefixes, _: service.recommend(prefixes))}
        self._batch_limit = _SMALLEST_LIMIT

    def submit(self, query: Click | Prefix, asker: Asker) -> None:
        queue = self._queues[type(query)]
        if not queue.queries:
            self._loop.call_soon(self._answer_batch, queue)  # after the other requests that are ready to be read
        queue.queries.append(query)
        queue.arrivals.append(monotonic())
        queue.askers.append(asker)
        self.n_waiting += 1

    def _answer_batch(self, queue: _Queue) -> None:
        started = monotonic()
        size = self._batch_limit
        queries = queue.queries[:size]
        arrivals = queue.arrivals[:size]
        askers = queue.askers[:size]
        del queue.queries[:size], queue.arrivals[:size], queue.askers[:size]
        self.n_waiting -= len(queries)
        has_more = bool(queue.queries)
        for place, answer in enumerate(self._answers(queue, queries, arrivals)):
            askers[place](answer)
        if has_more:
            self._batch_limit = max(_SMALLEST_LIMIT, int(size * _SECONDS_PER_BATCH / (monotonic() - started)))
            self._loop.call_soon(self._answer_batch, queue)

    def _answers(self, queue: _Queue, queries: list[Click | Prefix], arrivals: list[float]) -> list[Answer]:
        if self.failure is None:
            try:
                return queue.answer(queries, arrivals)
            except Exception as error:
                self.failure = error
        problem = "a model failed, or the journal cannot be written"
        return [Refusal(HTTPStatus.INTERNAL_SERVER_ERROR, "failure", problem)] * len(queries)
