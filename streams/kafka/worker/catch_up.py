"""Rebuilds a worker's state from the clicks alone, which is why there are no checkpoints."""

from collections.abc import Callable

import numpy as np

from nextclick.errors import InputError
from nextclick.simulator.events.batch import Events
from nextclick.simulator.protocol.sessions import FOREVER
from nextclick.simulator.scoring.graded_engine import GradedEngine
from nextclick.simulator.scoring.steps import Progress
from nextclick.streams.kafka.protocol.shards import Shard
from nextclick.streams.kafka.worker.feed import ClickFeed


def catch_up(
    engine: GradedEngine, feed: ClickFeed, shard: Shard, mark: Progress, progress: Callable[[str, float], None]
) -> None:
    """Learns up to the mark. The only lists made are those that a later click may grade: the last of each of
    the shard's sessions that is still open there.
    """
    first_seq = seq = engine.next_seq
    open_since = mark.time - (engine.rules.gap or FOREVER)
    recent: list[Events] = []
    while seq < mark.next_seq:
        if batch := feed.take(mark.next_seq - seq, seconds=1):
            clicks = batch.clicks
            seq += clicks.size
            if clicks.times[-1] < open_since:
                engine.step(clicks, np.zeros(clicks.size, np.bool_))
            else:
                recent.append(clicks)
            progress("Catching up", (seq - first_seq) / (mark.next_seq - first_seq))
        elif feed.has_ended:
            raise InputError(f"the clicks end at {seq}, but there are results up to {mark.next_seq}")

    last_click = {visitor: seq for clicks in recent for seq, visitor in enumerate(clicks.sessions, clicks.first_seq)}
    for clicks in recent:
        is_last = [last_click[visitor] == seq for seq, visitor in enumerate(clicks.sessions, clicks.first_seq)]
        engine.step(clicks, shard.owns(clicks.sessions) & (clicks.times >= open_since) & is_last)
