"""Times a full-speed replay with no dashboard, and with one open in headless Chromium, in turns.

python -m benchmarks.dashboard --log globo/clicks.parquet --test-days 3
"""

import argparse
import shutil
import time
from statistics import median
from typing import NamedTuple

from playwright.sync_api import Browser, sync_playwright

from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.models.fitting import Resources, start_engine
from nextclick.simulator.models.named import NamedModel, name_models
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.split import Split
from nextclick.simulator.replaying.embedded import open_run
from nextclick.simulator.replaying.options import load_split
from nextclick.simulator.replaying.run import Run
from nextclick.streams.listening import LOOPBACK
from nextclick.streams.monitoring.replay import ReplayBoard
from nextclick.streams.monitoring.server import RunServer

TALL_WINDOW = {"width": 1920, "height": 1080}  # the accuracy charts are in sight, so they are drawn


class Cost(NamedTuple):
    """Seconds from the first click to the last."""

    wall: float
    cpu: float
    browser_cpu: float


def browser_cpu(browser: Browser) -> float:
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    return sum(process["cpuTime"] for process in processes)


def replay(run: Run, split: Split, named_models: list[NamedModel], threads: int, browser: Browser) -> Cost:
    engine = start_engine(split.history, named_models, Resources(threads)).engine
    drawing, wall, cpu = browser_cpu(browser), time.perf_counter(), time.process_time()
    for clicks, due in batches(split):
        run.observe(engine.step(clicks), time.monotonic() - due)
    return Cost(time.perf_counter() - wall, time.process_time() - cpu, browser_cpu(browser) - drawing)


def watched_replay(run: Run, split: Split, named_models: list[NamedModel], threads: int, browser: Browser) -> Cost:
    with RunServer(LOOPBACK, 0) as server, browser.new_page(viewport=TALL_WINDOW) as page:
        server.show_board(ReplayBoard(run))
        page.goto(server.url)
        page.wait_for_selector("#status[data-status=preparing]")
        cost = replay(run, split, named_models, threads, browser)
        assert page.locator("#accuracy .point").count(), "the page did not follow the replay"
        return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--log", help="by default a synthetic shop of 3M clicks")
    parser.add_argument("--test-days", type=float, default=3)
    parser.add_argument("--models", nargs="+", default=["vsknn", "sr"])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    split = load_split(options.log or synthetic_shop(3_000_000, items=30_000), {"test_days": options.test_days})
    named_models, pairs = name_models(options.models), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for turn in range(options.repeats):
            jobs = (replay, watched_replay)[:: -1 if turn % 2 else 1]
            costs = {
                job: job(open_run(split, named_models), split, named_models, options.threads, browser) for job in jobs
            }
            pairs.append((alone := costs[replay], watched := costs[watched_replay]))
            print(
                f"alone {alone.wall:.2f} s ({alone.cpu:.2f} CPU), watched {watched.wall:.2f} s "
                f"({watched.cpu:.2f} CPU, and {watched.browser_cpu:.2f} in the browser)",
                flush=True,
            )
    wall = median(watched.wall / alone.wall for alone, watched in pairs) - 1
    cpu = median(watched.cpu / alone.cpu for alone, watched in pairs) - 1
    print(f"{split.size:,} clicks; an open dashboard adds {wall:+.1%} wall time and {cpu:+.1%} CPU time (medians)")


if __name__ == "__main__":
    main()
