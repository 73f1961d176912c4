"""Whether memory stays level: 90 days of a changing catalogue under `--keep 7d`, for each built-in model.

python -m benchmarks.endurance
python -m benchmarks.endurance --new-items 270 -m pop -m sr -m stan

Memory is all that Python, NumPy and the kernels hold for the engine and one model, by `tracemalloc`. That leaves out
the libraries themselves, torch's tensors, and what the allocator has not yet given back to the system. The exit code
is 1 if any model's memory, on any day from 30 to 90, is more than 10% from that of day 30.
"""

import argparse
import gc
import sys
import tracemalloc

import numpy as np
import polars as pl

from nextclick.recommenders.registry import MODELS
from nextclick.recommenders.spec import ModelSpec
from nextclick.simulator.events.log import Log
from nextclick.simulator.events.synthetic import OPENING, synthetic_shop
from nextclick.simulator.events.times import DAY, HOUR
from nextclick.simulator.models.fitting import Resources, start_engine
from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Period, Split, split_log

KEPT_DAYS = 7
FIRST_DAY, LAST_DAY = 30, 90
TOLERANCE = 0.1

_ASKED_VISITORS = 20  # one in so many gets lists; all are learned
_MIB = 1 << 20


def changing_shop(clicks_a_day: int, items: int, new_items_a_day: int, days: int) -> Split:
    """The synthetic shop's first week over and over, with new visitors, while its items are replaced in turn.

    So traffic and the size of the catalogue are steady, and whatever grows does so with time alone.
    """
    week = synthetic_shop(clicks_a_day * 7, items, 7)
    weeks = np.arange(days // 7 + 1)[:, None]
    times = (week.times + weeks * 7 * DAY).ravel()
    places = np.tile(week.items, len(weeks))  # in the catalogue, each of which is held by one item after another
    phases = np.random.default_rng(0).random(items)
    holders = ((times - OPENING) / DAY * new_items_a_day / items + phases[places]).astype(np.int64)
    visitors = (week.sessions + weeks * len(week.session_ids)).ravel()
    log = Log.from_frame(pl.DataFrame({"session": visitors, "item": holders * items + places, "time": times}))
    rules = Rules.of(keep=KEPT_DAYS * DAY, tick=HOUR)
    return split_log(log, rules, Period(cut=OPENING + KEPT_DAYS * DAY))


def bytes_by_day(split: Split, model: str, days: int) -> dict[int, float]:
    """Each day's mean of the memory that is held after each of its hours."""
    spec = ModelSpec.parse(model)
    named_models = [NamedModel(model, spec.changing({"epochs": 1}) if "patience" in spec.parameters else spec)]
    start_engine(split.history, named_models, Resources(1, "cpu")).engine.step(  # imports modules and loads kernels
        split.events(split.first_seq, split.log.index_at(split.history.cut + DAY))
    )
    held = np.zeros((days, 24))
    tracemalloc.start()
    try:
        engine = start_engine(split.history, named_models, Resources(1, "cpu")).engine
        gc.collect()
        for hour in range(KEPT_DAYS * 24, days * 24):
            first, end = engine.next_seq, split.log.index_at(OPENING + (hour + 1) * HOUR)
            engine.step(split.events(first, end), split.log.sessions[first:end] % _ASKED_VISITORS == 0)
            held.flat[hour] = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    return dict(enumerate(held.mean(axis=1).tolist(), 1))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-m", "--model", action="append", help="by default, every built-in one")
    parser.add_argument("--clicks", type=int, default=20_000, help="a day")
    parser.add_argument("--items", type=int, default=5000, help="on sale at any time")
    parser.add_argument("--new-items", type=int, default=50, help="a day, each in the place of an old one")
    options = parser.parse_args()
    split = changing_shop(options.clicks, options.items, options.new_items, LAST_DAY)
    items_before, items_after = (
        len(split.log.head(split.log.index_at(OPENING + day * DAY)).item_ids) for day in (FIRST_DAY, LAST_DAY)
    )
    print(f"Items ever seen: {items_before:,} by day {FIRST_DAY}, {items_after:,} by day {LAST_DAY}.\n")
    print(
        f"| Model | Day {FIRST_DAY}, MiB | Day {LAST_DAY}, MiB | Change | Greatest on any day | Bytes per kept click |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    is_level = True
    for model in options.model or MODELS:
        held = bytes_by_day(split, model, LAST_DAY)
        changes = [held[day] / held[FIRST_DAY] - 1 for day in range(FIRST_DAY, LAST_DAY + 1)]
        greatest = max(changes, key=abs)
        print(
            f"| `{model}` | {held[FIRST_DAY] / _MIB:.1f} | {held[LAST_DAY] / _MIB:.1f} | {changes[-1]:+.1%} "
            f"| {greatest:+.1%} | {held[LAST_DAY] / (options.clicks * KEPT_DAYS):.0f} |",
            flush=True,
        )
        is_level &= abs(greatest) <= TOLERANCE
    return 0 if is_level else 1


if __name__ == "__main__":
    sys.exit(main())
