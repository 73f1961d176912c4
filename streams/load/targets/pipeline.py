"""A model on Kafka. Latency runs from a click's planned time until its list has been read from the results topic."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event
from time import monotonic

import numpy as np
import polars as pl

from nextclick.recommenders.interface import NO_ITEM
from nextclick.simulator.events.log import Log
from nextclick.simulator.events.numbering import renumber
from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.protocol.history import History
from nextclick.simulator.protocol.split import Split
from nextclick.simulator.scoring.ranks import ranks_of
from nextclick.streams.kafka.answers import ResultReader
from nextclick.streams.kafka.cluster import running_cluster
from nextclick.streams.kafka.deployment import Deployment
from nextclick.streams.kafka.producer.frames import CLICKS_PER_FRAME, FrameWriter
from nextclick.streams.load.results.responses import TIMED_OUT, Responses
from nextclick.streams.load.targets.runner import Runner, supervise
from nextclick.streams.load.traffic.workload import Workload

_SHORTEST_WAIT = 0.002


class Pipeline(Runner):
    """The first run fits the model, once the broker has proved usable, and later runs reuse its bundle."""

    def __init__(
        self,
        history: History,
        model: NamedModel,
        deployment: Deployment,
        timeout: float,
        announce: Callable[[str], None],
    ) -> None:
        self.label = f"{model.name} on Kafka with {deployment.workers} worker{'s' * (deployment.workers > 1)}"
        self._history = history
        self._model = model
        self._deployment = deployment
        self._timeout = timeout
        self._announce = announce

    def run(self, workload: Workload, resources: Resources) -> Responses:
        split, item_numbers = self._as_split(workload)
        with (
            running_cluster(split, [self._model], resources, self._deployment, self._announce) as cluster,
            closing(ResultReader(cluster.topics)) as reader,
        ):
            self._model = NamedModel(self._model.name, cluster.bundles[0])
            reader.poll(1)  # the workers' hellos; a consumer's first fetch is slow
            exchange = _Exchange(workload, split, item_numbers, self._timeout)
            return supervise(
                lambda stop: exchange.run(cluster.writer, reader, stop), workload.seconds, resources, cluster.check
            )

    def _as_split(self, workload: Workload) -> tuple[Split, np.ndarray]:
        """The history followed by the workload, and the workload's number for each of its items."""
        history = self._history
        past = history.log
        session_numbers, sessions = renumber(workload.sessions, np.arange(workload.size))
        clicked = np.concatenate([past.items, workload.items])
        items, item_numbers = renumber(clicked, np.arange(len(clicked)))
        log = Log(
            np.concatenate([past.sessions, session_numbers + len(past.session_ids)]),
            items,
            np.concatenate([past.times, workload.times]),
            pl.concat([past.session_ids, pl.Series(map(workload.session_id, sessions.tolist()), dtype=pl.String)]),
            pl.Series(workload.item_ids).gather(item_numbers),
            item_table=past.item_table,
        )
        return Split(log, len(past), history.cut, history.rules), item_numbers


class _Exchange:
    def __init__(self, workload: Workload, split: Split, item_numbers: np.ndarray, timeout: float) -> None:
        self._workload = workload
        self._split = split
        self._item_numbers = item_numbers
        self._timeout = timeout
        self._responses = Responses(workload.size)
        split.events(split.first_seq, split.first_seq)  # fills its caches before the clock starts

    def run(self, writer: FrameWriter, reader: ResultReader, stop: Event) -> Responses:
        due = monotonic() + self._workload.due
        responses = self._responses
        with ThreadPoolExecutor(1, "nextclick-producer") as executor:
            producing = executor.submit(self._produce, writer, due, stop)
            unanswered = len(due)
            try:
                while unanswered and monotonic() < due[-1] + self._timeout and not stop.is_set():
                    unanswered -= self._collect(reader, due)
                    if producing.done():
                        producing.result()
            finally:
                stop.set()
        responses.latencies[responses.latencies > self._timeout] = np.inf
        if lost := int(np.isinf(responses.latencies).sum()):
            responses.error_causes[TIMED_OUT] = lost
        return responses

    def _produce(self, writer: FrameWriter, due: np.ndarray, stop: Event) -> None:
        """A write waits for the broker to take the one before it. That wait is the target's, and is not lag."""
        sent = 0
        first_seq = self._split.first_seq
        while sent < len(due):
            free_since = monotonic()
            if stop.wait(max(due[sent] - free_since, _SHORTEST_WAIT)):
                return
            now = monotonic()
            end = min(int(np.searchsorted(due, now, "right")), sent + CLICKS_PER_FRAME)
            self._responses.lags[sent:end] = now - np.maximum(due[sent:end], free_since)
            writer.send(self._split.events(first_seq + sent, first_seq + end), due[sent:end])
            sent = end

    def _collect(self, reader: ResultReader, due: np.ndarray) -> int:
        steps = [outcome.step for outcome in reader.poll(0.05)]
        now = monotonic()
        for step in steps:
            rows = step.asked - self._split.first_seq
            lists = step.lists[:, 0]
            listed = np.where(lists == NO_ITEM, NO_ITEM, self._item_numbers[lists].astype(np.int32))
            self._responses.latencies[rows] = now - due[rows]
            self._responses.empty_lists += int((lists[:, 0] == NO_ITEM).sum())
            self._responses.ranks[rows] = ranks_of(listed, self._workload.targets[rows])
        return sum(len(step.asked) for step in steps)
