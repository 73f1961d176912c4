"""Brings an engine up to a place in a journal whose lists have been made before."""

from collections.abc import Callable

import numpy as np

from nextclick.errors import InputError
from nextclick.simulator.events.batch import Events
from nextclick.simulator.protocol.sessions import FOREVER
from nextclick.simulator.scoring.graded_engine import GradedEngine
from nextclick.simulator.scoring.steps import Progress
from nextclick.streams.journal.feed import EventFeed
from nextclick.streams.journal.records import Position

_EVENTS_PER_STEP = 1 << 16


def catch_up(
    engine: GradedEngine,
    feed: EventFeed,
    owns: Callable[[list[str]], np.ndarray],
    mark: Progress,
    progress: Callable[[str, float], None],
) -> None:
    """Learns every click before the mark, and leaves the carts and purchases after the last of them in the feed.

    The only lists made are those that a later click may grade: the last of each session that is still open at the
    mark, if `owns` picks its id.
    """
    first_seq = engine.next_seq
    end = Position(mark.next_seq)
    open_since = mark.time - (engine.rules.gap or FOREVER)
    recent: list[Events] = []
    while feed.bookmark.position < end:
        if batch := feed.take(_EVENTS_PER_STEP, seconds=1, until=end):
            events = batch.events
            if events.times[-1] < open_since:
                engine.step(events, np.zeros(events.n_clicks, np.bool_))
            else:
                recent.append(events)
            progress("Catching up", (batch.end.seq - first_seq) / (end.seq - first_seq))
        elif feed.has_ended:
            raise InputError(f"the clicks end at {feed.bookmark.position.seq}, but there are results up to {end.seq}")

    last_click = {
        session: seq for events in recent for seq, session in enumerate(events.clicks.sessions, events.first_seq)
    }
    for events in recent:
        clicks = events.clicks
        is_last = [last_click[session] == seq for seq, session in enumerate(clicks.sessions, clicks.first_seq)]
        engine.step(events, owns(clicks.sessions) & (clicks.times >= open_since) & np.array(is_last, np.bool_))
