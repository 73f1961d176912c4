"""Checks what `nextclick serve` promises of its state folder, on real processes and a synthetic shop. Linux only.

    python -m benchmarks.durable_serving kills    # kill -9 under load changes no list and no counter
    python -m benchmarks.durable_serving cost     # the journal's share of the throughput
    python -m benchmarks.durable_serving days     # memory, disk and the time to restart, over 60 days of `--keep 7d`

The exit code is 1 if the promise is not kept.
"""

import argparse
import json
import random
import shutil
import socket
import statistics
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path
from time import sleep
from typing import BinaryIO
from urllib.parse import urlsplit

from benchmarks.endurance import KEPT_DAYS, changing_shop
from benchmarks.overload import read_metrics
from benchmarks.serving import Server, our_server
from nextclick.simulator.events.synthetic import OPENING
from nextclick.simulator.events.times import DAY
from nextclick.simulator.models.fitting import Resources, fit_bundle
from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.protocol.split import Split
from nextclick.simulator.reading.state_folder import read_events, read_lists

Click = tuple[str, str, int]
Answered = tuple[Click, list[str]]

CONNECTIONS = 32
MOST_COST = 0.15
MOST_DRIFT = 0.2
FIRST_DAY = 20
LAST_DAY = 60

_OPTIONS = ["--clock=event", "--tick=1m"]
_COUNTERS = ("queries", "predictions", "hits", "reciprocal_rank", "ndcg", "reloads", "open_sessions")
_MIB = 1 << 20


def post(server: Server, clicks: Iterator[Click], connections: int) -> Iterator[Answered]:
    """Sends a click on each connection, reads the answers, and so on. Raises ConnectionError if the server dies."""
    url = urlsplit(server.url)
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_connection((url.hostname, url.port))) for _ in range(connections)]
        readers = [stack.enter_context(each.makefile("rb")) for each in sockets]
        while some := list(islice(clicks, connections)):
            for connection, (session, item, time) in zip(sockets, some, strict=False):
                body = json.dumps({"session": session, "item": item, "time": time}).encode()
                connection.sendall(b"POST /v1/click HTTP/1.1\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
            for reader, click in zip(readers, some, strict=False):
                yield click, _read_list(reader)


def send(server: Server, clicks: Iterator[Click], connections: int) -> None:
    for _ in post(server, clicks, connections):
        pass


def _read_list(reader: BinaryIO) -> list[str]:
    length = 0
    while (line := reader.readline()) != b"\r\n":
        if not line:
            raise ConnectionError
        if line.startswith(b"Content-Length"):
            length = int(line.partition(b":")[2])
    return json.loads(reader.read(length))["items"]


def prepare(arguments: argparse.Namespace, folder: Path, clicks_a_day: int, days: int) -> tuple[Split, list[Click]]:
    split = changing_shop(clicks_a_day, items=5000, new_items_a_day=50, days=days)
    fit_bundle(split.history, NamedModel.of(arguments.model), Resources(1)).save(folder / "bundle")
    return split, split.log.to_frame().tail(split.size).rows()


def check_kills(arguments: argparse.Namespace, folder: Path) -> bool:
    """A click that was in flight may or may not have been taken, so the journal says what the other server is sent."""
    waiting = iter(prepare(arguments, folder, arguments.clicks, days=60)[1])
    rules = [*_OPTIONS, "--keep=60d"]  # so that the journal still has every click at the end
    options = [*rules, "--state=state"]
    chance = random.Random(0)
    acknowledged: list[Answered] = []
    for _ in range(arguments.kills):
        with ExitStack() as running:
            server = running.enter_context(our_server(folder, options))
            killer = threading.Timer(chance.uniform(0.2, 1.5), running.close)
            killer.start()
            with suppress(ConnectionError):
                acknowledged.extend(post(server, waiting, CONNECTIONS))
            killer.join()
    recorded = [(*row[:2], round(row[2].timestamp() * 1000)) for row in read_events(folder / "state").rows()]
    journalled_lists = read_lists(folder / "state")["items"].to_list()
    later = list(islice(waiting, 2000))
    with our_server(folder, options) as killed, our_server(folder, [*rules, "--state=none"]) as steady:
        steady_lists = [items for _, items in post(steady, iter(recorded), 1)]
        goes_on_alike = list(post(killed, iter(later), 1)) == list(post(steady, iter(later), 1))
        counters = [_counters_of(server) for server in (killed, steady)]
    lost = _tally(acknowledged) - _tally(list(zip(recorded, steady_lists, strict=True)))
    print(f"{arguments.kills} kills; {len(acknowledged):,} clicks acknowledged, and {len(recorded):,} in the journal.")
    print(f"Acknowledged clicks that are missing, or got another list from the server never killed: {lost.total()}")
    print(f"The journal's lists are that server's: {journalled_lists == steady_lists}")
    print(f"So are the next {len(later):,}: {goes_on_alike}")
    print(f"So are the counters: {counters[0] == counters[1]}, {counters[0]}")
    return not lost and journalled_lists == steady_lists and goes_on_alike and counters[0] == counters[1]


def _tally(answered: Sequence[Answered]) -> Counter[tuple[str, ...]]:
    return Counter((session, item, *items) for (session, item, _), items in answered)


def _counters_of(server: Server) -> dict[str, float]:
    metrics = read_metrics(server)
    return {name: metrics[f"nextclick_{name}"] for name in _COUNTERS}


def check_cost(arguments: argparse.Namespace, folder: Path) -> bool:
    """By the servers' CPU time, their background threads' included, in rounds that alternate between them."""
    waiting = iter(prepare(arguments, folder, arguments.clicks, days=30)[1])
    costs = []
    with ExitStack() as stack:
        servers = [stack.enter_context(our_server(folder, [*_OPTIONS, f"--state={to}"])) for to in ("none", "state")]
        for connections, size in ((CONNECTIONS, 4000), (1, 1000)):
            seconds = [0.0, 0.0]
            for turn in range(arguments.rounds):
                clicks = list(islice(waiting, size))
                for index in (turn % 2, 1 - turn % 2):
                    server = servers[index]
                    before = server.cpu_seconds()
                    send(server, iter(clicks), connections)
                    seconds[index] += server.cpu_seconds() - before
            without, with_journal = (arguments.rounds * size / its for its in seconds)
            costs.append(1 - with_journal / without)
            print(
                f"Connections: {connections}. Clicks per CPU second: {without:,.0f} with no state, "
                f"{with_journal:,.0f} with. The cost is {costs[-1]:.1%}."
            )
    return max(costs) <= MOST_COST


def check_days(arguments: argparse.Namespace, folder: Path) -> bool:
    """One server runs throughout. A copy of its folder is what a kill would leave.

    The copies are restarted in turn at the end, so that the machine's other load weighs on all of them alike.
    """
    split, clicks = prepare(arguments, folder, arguments.clicks, LAST_DAY)
    waiting = iter(clicks)
    memory = {}
    with our_server(folder, [*_OPTIONS, "--state=state"]) as server:
        for day in range(KEPT_DAYS + 1, LAST_DAY + 1):
            count = split.log.index_at(OPENING + day * DAY) - split.log.index_at(OPENING + (day - 1) * DAY)
            send(server, islice(waiting, count), CONNECTIONS)
            if day >= FIRST_DAY and day % 10 == 0:
                sleep(1)  # until it has trimmed the journal, which would break the copy
                memory[day] = read_metrics(server)["process_resident_memory_bytes"] / _MIB
                shutil.copytree(folder / "state", folder / f"day-{day}", ignore=shutil.ignore_patterns(".unfinished*"))
    restarts = [{day: _restart_seconds(folder, f"day-{day}") for day in memory} for _ in range(5)]
    rows = []
    print("| Day | Memory, MiB | Disk, MiB | Restart, CPU seconds |\n|--:|--:|--:|--:|")
    for day, mebibytes in memory.items():
        disk = sum(file.stat().st_size for file in (folder / f"day-{day}").rglob("*.*")) / _MIB
        restart = statistics.median(seconds[day] for seconds in restarts)
        rows.append((mebibytes, disk, restart))
        print(f"| {day} | {mebibytes:.0f} | {disk:.1f} | {restart:.2f} |")
    return all(abs(value / first - 1) <= MOST_DRIFT for row in rows for value, first in zip(row, rows[0], strict=True))


def _restart_seconds(folder: Path, state: str) -> float:
    shutil.rmtree(folder / "copy", ignore_errors=True)
    shutil.copytree(folder / state, folder / "copy")
    with our_server(folder, [*_OPTIONS, "--state=copy"]) as server:
        return server.cpu_seconds()


def main() -> int:
    checks = {"kills": check_kills, "cost": check_cost, "days": check_days}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("check", choices=checks)
    parser.add_argument("-m", "--model", default="stan")
    parser.add_argument("--clicks", type=int, default=10_000, help="a day")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=30)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        return 0 if checks[arguments.check](arguments, Path(scratch)) else 1


if __name__ == "__main__":
    sys.exit(main())
