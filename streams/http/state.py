"""A server's state folder: a snapshot, and the journal from which a restart does the later steps again."""

import hashlib
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from time import thread_time
from typing import Self

import msgspec
import numpy as np

from nextclick.simulator.endless.folder import StateFolder, claim_default_folder
from nextclick.simulator.endless.rules import kept_for
from nextclick.simulator.endless.snapshots import Snapshots
from nextclick.simulator.events.item_table import ItemTable
from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.sessions import FOREVER
from nextclick.simulator.reading.state_folder import read_entries
from nextclick.simulator.stored import State
from nextclick.streams.http.item_archive import ItemTableArchive
from nextclick.streams.http.journal import ServerEntry, ServerJournal
from nextclick.streams.http.loading import ServerSetup
from nextclick.streams.http.takeover import is_of_same_log, save_sample, take_over


class _Origin(msgspec.Struct, frozen=True):
    """What a snapshot depends on. Only a server with the same may go on from it."""

    log_digest: str
    cut: int
    rules: Rules
    clock: str
    model_digests: list[str]

    @classmethod
    def of(cls, setup: ServerSetup) -> "_Origin":
        history = setup.history
        return cls(history.log.digest, history.cut, history.rules, setup.clock, list(map(_digest_of, setup.models)))


class ServerState:
    """A context manager. It starts the `service` where the folder's last one stopped, and keeps its state."""

    def __init__(self, setup: ServerSetup, resources: Resources, path: Path | None, default_name: str = "") -> None:
        """Without a `path`, it takes a default folder of that name."""
        self.taken_over = 0
        """The clicks that were learned again, because the folder was last used with other bundles or rules."""
        self._origin = _Origin.of(setup)
        history = setup.history
        is_related = partial(is_of_same_log, history=history)
        claim = partial(StateFolder, command="serve", log_digest=history.log.digest, is_related=is_related)
        with ExitStack() as opened:
            self._folder = opened.enter_context(claim(path) if path else claim_default_folder(default_name, claim))
            self.path = self._folder.path
            self._journal = ServerJournal(self.path, kept_for(history))
            opened.callback(self._journal.close)
            self._snapshots = Snapshots(self.path)
            opened.callback(self._snapshots.close)
            self._item_tables = ItemTableArchive(self.path)
            self._start(setup, resources.within(f"State in {self.path}"))
            save_sample(self.path, history)
            self._opened = opened.pop_all()
        self.service.journal = self._journal.write
        self.service.keep_items = self._keep_items
        self.service.keep_time()
        self._folder.publish(self.service.totals, now=True)
        self._seconds_before: float | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        """After a failure nothing more is saved, as the engine may hold clicks that were never acknowledged."""
        with self._opened:
            if error_type is None:
                self._take_snapshot()
                self._folder.publish(self.service.totals, now=True)

    def tend(self) -> None:
        """Call it several times a second, between steps, from the thread that takes them. Writes are on others."""
        if self._seconds_before is None:
            self._seconds_before = thread_time()
        now = self.service.real_time
        self._journal.sync_in_background()
        self._journal.trim(now, self._snapshots.saved_mark)
        self._item_tables.trim(self._snapshots.saved_mark)
        self._folder.publish(self.service.totals)
        if self._snapshots.is_due(thread_time() - self._seconds_before, now):
            self._take_snapshot()

    def _start(self, setup: ServerSetup, resources: Resources) -> None:
        snapshot = self._snapshots.load()
        if snapshot:
            self._journal.part_ends = list(map(tuple, snapshot["part_ends"]))
        is_restart = snapshot is not None and msgspec.convert(snapshot["origin"], _Origin) == self._origin
        setup = setup.falling_back_on(self._item_tables.at(FOREVER), is_restart)
        if snapshot and is_restart:
            self._go_on_from(snapshot, setup, resources)
            return
        del snapshot
        self.service = setup.start(resources)
        self._keep_items(self.service.item_table)
        self.taken_over = take_over(self.service, self.path, self._journal.end, resources.progress)
        self._take_snapshot()
        self._snapshots.wait()

    def _go_on_from(self, snapshot: State, setup: ServerSetup, resources: Resources) -> None:
        self.service = setup.start(resources, snapshot["service"])
        start = snapshot["mark"]
        end = self._journal.end
        last = msgspec.convert(snapshot["last_entry"], ServerEntry)
        behind = None
        for offset, last in enumerate(read_entries(self.path, ServerEntry, start), start):
            if last.behind != behind or offset in self._item_tables.offsets:
                behind = last.behind
                self.service.use_items(self._item_tables.at(offset), behind)
            self.service.redo(last.rows, last.time, np.frombuffer(last.latencies, "<f8"))
            resources.progress("Catching up", (offset + 1 - start) / (end - start))
        self.service.item_table = setup.history.log.item_table
        self._keep_items(self.service.item_table)
        self.service.resume(last)
        if start != end:  # so that the next restart does not do these steps again
            self._take_snapshot()
        if start > end:  # a power cut took entries that the snapshot covers, and new ones will get their offsets
            self._snapshots.wait()

    def _keep_items(self, table: ItemTable | None) -> None:
        if table or self._item_tables.offsets:
            self._item_tables.add(self._journal.end, table)

    def _take_snapshot(self) -> None:
        journal = self._journal
        journal.end_part(self.service.real_time)
        self._snapshots.save(
            {
                "mark": journal.end,
                "origin": self._origin,
                "part_ends": journal.part_ends.copy(),
                "last_entry": self.service.entry(),
                "service": self.service.state(),
            }
        )


def _digest_of(model: NamedModel) -> str:
    """Its name plays no part, so a bundle may be moved or labelled."""
    bundle = model.bundle
    assert bundle, "only bundles are served"

    digest = hashlib.sha256(msgspec.json.encode([bundle.spec, bundle.fitted_until], order="sorted"))
    for name in sorted(bundle.weights):
        digest.update(bundle.weights[name].tobytes())
    return digest.hexdigest()
