import numpy as np
import pytest

from nextclick.recommenders.hybrid.config import HybridConfig
from nextclick.recommenders.hybrid.parts import UNTRAINED_VOTES, Parts
from nextclick.recommenders.hybrid.rehearsal import ShortlistRecorder, rehearse
from nextclick.recommenders.interface import RECENT_CLICKS, Context, Sessions
from nextclick.recommenders.trails import empty_trails
from nextclick.simulator.engine.catalogue import Catalogue
from nextclick.simulator.models.fitting import Resources, context_for
from nextclick.simulator.protocol.history import History
from nextclick.simulator.protocol.rules import Rules

CONFIG = HybridConfig(gru="none", rehearsal=1000)


@pytest.mark.parametrize("exclude", ["none", "last"])
def test_the_ranker_is_trained_on_what_the_parts_knew_before_each_graded_target(shop, exclude):
    history = History(shop, int(shop.times[-1]) + 1, Rules(frozen=True, exclude=exclude))
    known = history.as_update()
    examples = rehearse(known, CONFIG, UNTRAINED_VOTES, context_for(history, Catalogue(history), Resources(1), ""))

    parts = Parts(CONFIG)
    parts.fit(history.until(int(shop.times[-1000])).as_update(), Context(item_ids=shop.item_ids))
    clicks, starts, ends = known.sessions
    spans = [(start, end) for start, last in zip(starts, ends, strict=True) for end in range(start + 1, last)]
    spans = sorted(spans, key=lambda span: clicks["seq"][span[1] - 1])
    queries = Sessions(
        clicks, *np.array([span for span in spans if clicks["seq"][span[1] - 1] >= len(shop) - 1000]).T.copy()
    )
    if exclude == "last":  # a reload grades no list
        queries = queries.take(queries.last_clicks["item"] != clicks["item"][queries.ends])
    expected = parts.shortlists(queries, empty_trails(queries))
    rows, clicked = np.nonzero(expected.candidates == clicks["item"][queries.ends, None])

    assert len(rows) > 300
    assert examples.clicked.tolist() == clicked.tolist()
    assert (examples.shortlists.levels[examples.rows] == expected.levels[rows]).all()


def test_the_recorder_skips_bots_and_stops_when_it_is_full(shop):
    known = History(shop, int(shop.times[-1]) + 1, Rules()).as_update()
    recorder = ShortlistRecorder(CONFIG, UNTRAINED_VOTES, room=3)
    recorder.fit(known, Context(item_ids=shop.item_ids))
    ends = np.array([RECENT_CLICKS + 1, 1, 2, 3, 4])
    queries = Sessions(known.sessions.clicks, np.zeros(5, np.int64), ends)
    recorder.recommend(queries, 5)
    asked = queries.last_clicks
    kept = [len(recorder.examples(asked["seq"][[row]], asked["item"][[row]]).rows) for row in range(5)]
    assert kept == [0, 1, 1, 1, 0]
