"""Harms the roles of a run with no end, and compares its totals with an undisturbed engine's over the same journal.

python -m benchmarks.shadow_chaos --faults 300
"""

import argparse
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
from kafka import TopicPartition

from benchmarks.endless_roles import EndlessRoles
from nextclick.simulator.endless.folder import read_figures
from nextclick.simulator.endless.totals import EndlessTotals
from nextclick.simulator.events.batch import Events
from nextclick.simulator.events.rows import rows_of
from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.events.vocabulary import Vocabulary
from nextclick.simulator.models.fitting import Resources, fit_bundle, start_engine
from nextclick.simulator.models.named import NamedModel, name_models
from nextclick.simulator.protocol.history import History
from nextclick.simulator.replaying.options import load_split
from nextclick.streams.journal.numbering import NumberingFeed
from nextclick.streams.kafka.local_broker import LocalBroker, local_broker

MODEL = "sr"
INGESTS = ("ingest-a", "ingest-b")
WEIGHTS = {
    "kill_ingest": 5,
    "stop_ingest": 2,
    "second_ingest": 3,
    "pause_ingest": 3,
    "kill_worker": 3,
    "stop_worker": 1,
    "kill_monitor": 3,
    "stop_monitor": 1,
    "retention": 3,
}
FAULTS_PER_BROKER_RESTART = 150
CLICKS_PER_FAULT = 100
ONE_THREAD = Resources(threads=1)


class Faults:
    """Each method named in WEIGHTS waits until its victim is at work, does its harm, and starts what is needed."""

    def __init__(self, roles: EndlessRoles, broker: LocalBroker, chance: random.Random, history_ids: list[str]) -> None:
        self.journal: list[Events] = []
        """Read before retention deletes it."""
        self.deleted = Counter[str]()
        self._roles = roles
        self._broker = broker
        self._chance = chance
        self._ingest, self._other_ingest = INGESTS
        for name in (self._ingest, *roles.workers, "monitor"):
            roles.start(name)
        roles.wait_until(lambda: roles.is_ready(self._ingest))
        self.header = roles.topics.header()
        decode = roles.topics.clicks_decoder(self.header)
        self._feed = NumberingFeed(roles.topics.clicks, decode, self.header.first_bookmark, history_ids)

    def kill_ingest(self) -> None:
        self._restart(self._ingest, signal.SIGKILL)

    def stop_ingest(self) -> None:
        self._restart(self._ingest, signal.SIGTERM)

    def second_ingest(self) -> None:
        """It has another state folder, and the first runs on until it finds that it has been taken over."""
        self._wait_for(self._ingest)
        self._ingest, self._other_ingest = self._other_ingest, self._ingest
        self._roles.start(self._ingest)

    def pause_ingest(self) -> None:
        """It wakes beside its replacement, with records that it has read and not written."""
        self._wait_for(self._ingest)
        sleeper = self._roles.processes[self._ingest].pid
        os.kill(sleeper, signal.SIGSTOP)
        self.second_ingest()
        self._wait_for(self._ingest)
        os.kill(sleeper, signal.SIGCONT)

    def kill_worker(self) -> None:
        self._restart(self._chance.choice(self._roles.workers), signal.SIGKILL)

    def stop_worker(self) -> None:
        self._restart(self._chance.choice(self._roles.workers), signal.SIGTERM)

    def kill_monitor(self) -> None:
        self._restart("monitor", signal.SIGKILL)

    def stop_monitor(self) -> None:
        self._restart("monitor", signal.SIGTERM)

    def retention(self) -> None:
        """Deletes every record that the snapshots cover."""
        roles = self._roles
        self.read_journal()
        readers = {
            roles.topics.clicks.name: [*INGESTS, *roles.workers, "monitor"],
            roles.topics.results.name: ["monitor"],
        }
        if all(map(roles.saved_offset, readers[roles.topics.clicks.name])):
            readers[roles.topics.clicks.name].remove("monitor")
            for topic, names in readers.items():
                self.deleted[topic] = min(map(roles.saved_offset, names))
            self.deleted[roles.topics.clicks.name] = min(
                self.deleted[roles.topics.clicks.name], self._feed.bookmark.offset
            )
            starts = {TopicPartition(topic, 0): offset for topic, offset in self.deleted.items()}
            with roles.topics.connection.admin() as admin:
                roles.topics.connection.patiently(lambda: admin.delete_records(starts))

    def restart_broker(self) -> None:
        self._broker.kill()
        self._broker.start()

    def read_journal(self) -> None:
        self.journal += (batch.events for batch in self._feed.batches_before(self._roles.topics.clicks.end()))

    def close(self) -> None:
        self._feed.close()

    def _wait_for(self, name: str) -> None:
        self._roles.wait_until(lambda: self._roles.is_ready(name))

    def _restart(self, name: str, how: signal.Signals) -> None:
        self._wait_for(name)
        time.sleep(self._chance.uniform(0, 0.3))
        self._roles.end(name, how)
        self._roles.start(name)


def play(broker: LocalBroker, folder: Path, faults: list[str], chance: random.Random) -> dict[str, bool]:
    """Before each fault the shop sends an eighth of a day's clicks, and a record that is no JSON."""
    days = len(faults) / 8
    split = load_split(
        synthetic_shop(round(CLICKS_PER_FAULT * 8 * (days + 3)), 500, days + 3), {"test_days": days, "keep": "2d"}
    )
    fit_bundle(split.history, NamedModel.of(MODEL), ONE_THREAD).save(folder / MODEL)
    item_ids = split.log.item_ids.to_list()
    rows = rows_of(split.events(split.first_seq, len(split.log)), item_ids)
    parts = np.linspace(0, len(rows), len(faults) + 2).astype(int)

    with closing(EndlessRoles(broker.address, folder, [folder / MODEL], 2, lateness="0.1s")) as roles:
        roles.send(rows[: parts[1]])
        with closing(Faults(roles, broker, chance, split.history.log.item_ids.to_list())) as harm:
            for number, fault in enumerate(faults, 1):
                roles.send([*rows[parts[number] : parts[number + 1]], b"no JSON"])
                getattr(harm, fault)()
                if number % 25 == 0:
                    print(f"{number} faults; records deleted: {dict(harm.deleted)}", flush=True)
            counters = roles.scraper.counters
            roles.wait_until(lambda: counters.get("nextclick_ingest_records_total", 0) >= len(rows) + len(faults))
            harm.read_journal()
            events = Events.concatenate(harm.journal)
            roles.wait_until(lambda: counters.get(f"nextclick_queries_total{ {'model': MODEL} }", 0) >= events.size)
            roles.end("monitor", signal.SIGTERM)
    print(f"{len(rows):,} clicks; {roles.fenced} ingests were fenced; {roles.scraper.scrapes:,} scrapes")

    plan = harm.header.plan
    engine = start_engine(History(split.history.log, plan.cut, plan.rules), name_models([MODEL]), ONE_THREAD).engine
    totals = EndlessTotals(plan, [MODEL], Vocabulary.of(split.history.log, engine.item_ids))
    totals.observe(engine.step(events), np.zeros(0))
    expected = totals.figures()
    found = read_figures(folder / "monitor")
    journalled = rows_of(events, engine.item_ids)
    accounts = [counters[f"nextclick_ingest_{name}_total"] for name in ("records", "unreadable", "skipped", "lost")]
    return {
        "the totals are the undisturbed engine's": np.array_equal(found.rank_counts, expected.rank_counts)
        and (found.clicks, found.reloads) == (expected.clicks, expected.reloads),
        "each click is in the journal once": Counter((row.session, row.item) for row in journalled)
        == Counter((row.session, row.item) for row in rows),
        "each record is counted once": accounts == [len(rows) + len(faults), len(faults), 0, 0],
        "no counter went down": roles.scraper.scrapes > 0 and not roles.scraper.counters_down,
        "retention deleted records of both topics": len(+harm.deleted) == 2,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    faults = chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=options.faults)
    for place in range(FAULTS_PER_BROKER_RESTART // 2, options.faults, FAULTS_PER_BROKER_RESTART):
        faults[place] = "restart_broker"
    with local_broker(print) as broker, tempfile.TemporaryDirectory() as folder:
        checks = play(broker, Path(folder), faults, chance)
    print(f"after {len(faults)} faults: {dict(Counter(faults))}")
    for claim, holds in checks.items():
        print(f"{'yes' if holds else 'NO '} {claim}")
    sys.exit(not all(checks.values()))


if __name__ == "__main__":
    main()
