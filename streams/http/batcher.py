"""The queue in front of the engine. It never waits for a batch to fill: a batch is whatever has arrived."""

import asyncio
from collections import deque
from collections.abc import Callable
from http import HTTPStatus
from time import monotonic
from typing import NamedTuple

from nextclick.streams.http.messages import Click, Prefix, Refusal
from nextclick.streams.http.service import Answer, Service

_SECONDS_PER_BATCH = 0.02  # the engine runs on the event loop, so refusals and health checks wait this long
_SMALLEST_LIMIT = 16  # a model with a high cost per call must still get batches


class _Waiting(NamedTuple):
    query: Click | Prefix
    arrival: float
    deliver: Callable[[Answer], None]


class Batcher:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._loop = asyncio.get_running_loop()
        self._queue: deque[_Waiting] = deque()
        self._batch_limit = _SMALLEST_LIMIT
        self.failure: Exception | None = None
        """What the service raised. It stopped in the middle of a step, so it can answer nothing more."""

    def __len__(self) -> int:
        return len(self._queue)

    def submit(self, query: Click | Prefix, deliver: Callable[[Answer], None]) -> None:
        if not self._queue:
            self._loop.call_soon(self._answer_batch)  # after the other requests that are ready to be read
        self._queue.append(_Waiting(query, monotonic(), deliver))

    def _answer_batch(self) -> None:
        started = monotonic()
        batch = [self._queue.popleft() for _ in range(min(len(self._queue), self._batch_limit))]
        for kind in (Click, Prefix):
            if of_one_kind := [waiting for waiting in batch if type(waiting.query) is kind]:
                for waiting, answer in zip(of_one_kind, self._answers(of_one_kind), strict=True):
                    waiting.deliver(answer)
        if self._queue:
            affordable = len(batch) * _SECONDS_PER_BATCH / (monotonic() - started)
            self._batch_limit = max(_SMALLEST_LIMIT, int(affordable))
            self._loop.call_soon(self._answer_batch)

    def _answers(self, of_one_kind: list[_Waiting]) -> list[Answer]:
        queries, arrivals, _ = zip(*of_one_kind, strict=True)
        if self.failure is None:
            try:
                is_click = type(queries[0]) is Click
                return self._service.click(queries, arrivals) if is_click else self._service.recommend(queries)
            except Exception as error:
                self.failure = error
        return [
            Refusal(HTTPStatus.INTERNAL_SERVER_ERROR, "failure", "a model failed, or the journal cannot be written")
        ] * len(of_one_kind)
