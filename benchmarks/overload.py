"""Offers `nextclick serve` several times what it can take, and follows its memory, its refusals and its recovery.

    python -m benchmarks.overload --train train.tsv.gz --test test.tsv.gz -- --frozen --gap 20s --tick 5s

Options after `--` go to `serve`. The generator must be the faster of the two, so the default model is a slow one.
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.serving import Server, load, our_server, prepare
from nextclick.streams.load.options import Load, Target
from nextclick.streams.load.results.wording import figures
from nextclick.streams.load.stress import stress_test

CLICK = '{"session": "{session}", "item": "{item}"}'


def read_metrics(server: Server) -> dict[str, float]:
    """Each summed over its labels."""
    with build_opener(ProxyHandler({})).open(f"{server.url}/metrics") as response:
        families = text_string_to_metric_families(response.read().decode())
    return {family.name: sum(sample.value for sample in family.samples) for family in families}


def offer(server: Server, arguments: argparse.Namespace, rate: float, seconds: int) -> None:
    print(f"\n{rate:,.0f} requests/s for {seconds} s")
    target = Target(url=f"{server.url}/v1/click", body=CLICK, list_path="items")
    shape = Load(rate=rate, duration=f"{seconds}s")
    with ThreadPoolExecutor(1) as executor:
        started = time.monotonic()
        stressing = executor.submit(stress_test, arguments.train, target, shape, options={"test": arguments.test})
        while not wait([stressing], timeout=15).done:
            metrics = read_metrics(server)
            print(
                f"{time.monotonic() - started:5.0f} s {metrics['process_resident_memory_bytes'] / 2**20:7.1f} MiB",
                f"{metrics['nextclick_queries']:12,.0f} answered {metrics['nextclick_refused']:12,.0f} refused",
            )
    for label, figure in figures(stressing.result()).items():
        print(f"{label:<16}{figure}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--train", type=Path, required=True)
    parser.add_argument("--test", type=Path, required=True)
    parser.add_argument("--model", default="bprmf:units=1000,epochs=1,max_sessions=50000")
    parser.add_argument("--factor", type=float, default=3)
    parser.add_argument("--seconds", type=int, default=120)
    parser.add_argument("serve_options", nargs="*")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        prepare(arguments.train, arguments.test, arguments.model, folder)
        with our_server(folder, arguments.serve_options) as server:
            capacity = load(server, folder, connections=256, seconds=5)["requests/s"]
            print(f"With wrk it takes {capacity:,.0f} requests/s.")
            offer(server, arguments, capacity * arguments.factor, arguments.seconds)
            offer(server, arguments, capacity / 3, 10)


if __name__ == "__main__":
    main()
