"""Small random replays, and running them through the engine."""

import numpy as np
from hypothesis import strategies as st

from nextclick.simulator.events.times import HOUR, MINUTE
from nextclick.simulator.models.fitting import Resources, start_engine
from nextclick.simulator.models.named import name_models
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Period, split_log
from tests.support import START, log_of


@st.composite
def splits(draw):
    """Few visitors and items, tied times, and pauses on either side of the gap."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    size = draw(st.sampled_from([6, 40, 150, 400]))
    seconds = np.cumsum(random.choice([0, 0, 60, 300, 900, 3600], size, p=[0.2, 0.2, 0.3, 0.2, 0.07, 0.03]))
    seconds[1:] += 60
    visitors = random.integers(0, draw(st.sampled_from([3, 12, 40])), size)
    items = random.zipf(1.3, size) % draw(st.sampled_from([3, 10, 40]))
    rules = Rules(
        k=draw(st.sampled_from([1, 4, 20])),
        gap=draw(st.sampled_from([15 * MINUTE, HOUR])),
        tick=draw(st.sampled_from([MINUTE, 7 * MINUTE, 2 * HOUR])),
        frozen=draw(st.sampled_from([False, False, False, True])),
        keep=draw(st.sampled_from([None, None, HOUR, 5 * HOUR])),
        fill=draw(st.sampled_from(["none", "popular"])),
        exclude=draw(st.sampled_from(["none", "last", "seen"])),
    )
    cut = START + 1000 * int(seconds[size // 3])
    return split_log(log_of(*zip(visitors, items, seconds, strict=True)), rules, Period(cut=cut))


def split_at(seconds, *clicks, **rules):
    """Lists hold all that the model ranks, unless `exclude` is given."""
    return split_log(log_of(*clicks), Rules.of(**{"exclude": "none"} | rules), Period(cut=START + seconds * 1000))


def engine_for(split, *models):
    return start_engine(split.history, name_models(models), Resources(threads=1)).engine


def served_lists(split, model, batch_size=64):
    """Item numbers by seq."""
    engine, lists = engine_for(split, model), {}
    for clicks, _ in batches(split, size=batch_size):
        step = engine.step(clicks)
        for seq, items in zip(step.asked.tolist(), step.lists[:, 0].tolist(), strict=True):
            lists[seq] = [item for item in items if item >= 0]
    return lists


def served_ids(split, model):
    """The user's ids, for each replayed click in order."""
    return [split.log.item_ids.gather(items).to_list() for items in served_lists(split, model).values()]
