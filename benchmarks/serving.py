"""Measures `nextclick serve` beside Serenade and another checkout: wrk on one core, each server in turn on another.

    python -m benchmarks.serving --train train.tsv.gz --test test.tsv.gz --serenade PATH/serving --against CHECKOUT

Both keep each session's clicks, exclude the item just clicked, and learn nothing; ours also grades every list.
Serenade runs twice: on whole sessions as ours does, and on their last two items, which is its default. Linux only.
"""

import argparse
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from string import Template
from typing import NamedTuple

import polars as pl

from benchmarks.checkouts import THIS_CHECKOUT, environment_of
from benchmarks.processes import NEXTCLICK
from nextclick.recommenders.interface import RECENT_CLICKS
from nextclick.simulator.models.fitting import Resources, fit_bundle
from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.replaying.options import load_split
from nextclick.streams.listening import LOOPBACK, listen

HERE = Path(__file__).parent
SERVER_CORE, CLIENT_CORE = map(str, sorted(os.sched_getaffinity(0))[-2:])


class Server(NamedTuple):
    kind: str
    url: str
    pid: int

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def free_port() -> int:
    with listen(LOOPBACK, 0) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(kind: str, command: list, port: int, folder: Path, checkout: Path = THIS_CHECKOUT) -> Iterator[Server]:
    pinned = ["taskset", "-c", SERVER_CORE, *map(str, command)]
    with subprocess.Popen(pinned, cwd=folder, env=environment_of(checkout), stdout=subprocess.DEVNULL) as process:
        try:
            while not answers(port):
                if process.poll() is not None:
                    sys.exit(f"{kind} ended with code {process.returncode}")
                time.sleep(0.2)
            yield Server(kind, f"http://{LOOPBACK}:{port}", process.pid)
        finally:
            process.kill()


def our_server(folder: Path, options: list[str], checkout: Path = THIS_CHECKOUT) -> AbstractContextManager[Server]:
    port = free_port()
    command = [*NEXTCLICK, "serve", "bundle", "--port", port, "--threads", 1, *options]
    return running("nextclick", command, port, folder, checkout)


def answers(port: int) -> bool:
    try:
        with socket.create_connection((LOOPBACK, port), timeout=1) as connection:
            connection.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
            return bool(connection.recv(1))
    except OSError:
        return False


def prepare(train: Path, test: Path, model: str, folder: Path) -> None:
    """Writes the same history as a bundle and in Serenade's format, and the test clicks for wrk."""
    split = load_split(train, {"test": test, "exclude": "last"})
    fit_bundle(split.history, NamedModel.of(model), Resources()).save(folder / "bundle")
    clicks = split.log.to_frame()
    history = clicks.head(split.first_seq).with_columns(pl.col("time") / 1000)
    history.write_csv(folder / "history.tsv", separator="\t")
    clicks.tail(split.size).drop("time").write_csv(folder / "clicks.tsv", separator="\t", include_header=False)


def start_servers(arguments: argparse.Namespace, model: str, folder: Path, stack: ExitStack) -> dict[str, Server]:
    options = ["--exclude", "last", *([] if arguments.live else ["--frozen"])]
    servers = {"nextclick": stack.enter_context(our_server(folder, options))}
    if checkout := arguments.against:
        (home := folder / "other").mkdir()
        train = [*NEXTCLICK, "train", arguments.train, "--test", arguments.test, "-m", model, "--out", home / "bundle"]
        subprocess.run(train, env=environment_of(checkout), check=True, capture_output=True)
        servers[checkout.name] = stack.enter_context(our_server(home, options, checkout))
    for name, items in (("whole sessions", RECENT_CLICKS), ("last 2 items", 2)) if arguments.serenade else ():
        (home := folder / f"serenade-{items}").mkdir()
        port = free_port()
        settings = Template((HERE / "serving.serenade.toml").read_text())
        (home / "config.toml").write_text(settings.substitute(vars(arguments), port=port, items=items))
        command = [arguments.serenade.resolve(), "config.toml"]
        servers[f"Serenade, {name}"] = stack.enter_context(running("serenade", command, port, home))
    return servers


def load(server: Server, folder: Path, connections: int, seconds: int) -> dict[str, float]:
    wrk = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", HERE / "serving.lua", server.url]
    script_arguments = [folder / "clicks.tsv", server.kind, str(time.monotonic_ns())]
    before = server.cpu_seconds()
    output = subprocess.check_output(["taskset", "-c", CLIENT_CORE, *wrk, "--", *script_arguments], text=True)
    cpu_seconds, result = server.cpu_seconds() - before, json.loads(output.splitlines()[-1])
    if result["errors"]:
        sys.exit(f"{server.kind} failed {result['errors']} of {result['requests']} requests")
    return {
        "requests/s": result["requests"] / result["seconds"],
        "per CPU-second": result["requests"] / cpu_seconds,
        "p50 ms": result["p50"],
        "p99 ms": result["p99"],
    }


def report(title: str, rounds: dict[str, list[dict[str, float]]]) -> None:
    columns = list(rounds["nextclick"][0])
    print(f"\n{title:<26}", *(f"{column:>15}" for column in columns))
    for name, results in rounds.items():
        medians = {column: statistics.median(result[column] for result in results) for column in columns}
        print(f"{name:<26}", *(f"{value:>15,.{2 if 'ms' in column else 0}f}" for column, value in medians.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--train", type=Path, required=True, help="the history; Serenade needs numbers as ids")
    parser.add_argument("--test", type=Path, required=True, help="the clicks to send")
    parser.add_argument("--serenade", type=Path, help="its `serving` binary")
    parser.add_argument("--against", type=Path, help="another checkout of nextclick")
    parser.add_argument("--live", action="store_true", help="our servers learn")
    parser.add_argument("--neighbours", type=int, default=500)
    parser.add_argument("--sample-size", type=int, default=5000)
    parser.add_argument("--connections", type=int, nargs="+", default=[32, 1])
    parser.add_argument("--rounds", type=int, default=3, help="the median is reported")
    parser.add_argument("--seconds", type=int, default=5, help="per server and round")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        folder = Path(scratch)
        model = f"vsknn:k={arguments.neighbours},sample_size={arguments.sample_size}"
        prepare(arguments.train, arguments.test, model, folder)
        servers = start_servers(arguments, model, folder, stack)
        for connections in arguments.connections:
            rounds: dict[str, list] = {name: [] for name in servers}
            for _ in range(arguments.rounds):
                for name, server in servers.items():
                    rounds[name].append(load(server, folder, connections, arguments.seconds))
            report(f"Connections: {connections}", rounds)


if __name__ == "__main__":
    main()
