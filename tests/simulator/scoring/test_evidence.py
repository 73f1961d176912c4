import numpy as np
import pytest

from nextclick.simulator.events.vocabulary import Vocabulary
from nextclick.simulator.models.fitting import Resources, start_engine
from nextclick.simulator.models.named import name_models
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.plan import Plan
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import split_log
from nextclick.simulator.replaying.embedded import open_run
from nextclick.simulator.scoring.evidence import Evidence
from nextclick.simulator.scoring.steps import GRADE, Grades

ITEMS = 20_000
CATALOGUE = Vocabulary([str(item) for item in range(ITEMS)], ITEMS // np.arange(1, ITEMS + 1))


def coverage_and_popularity(random):
    """Of 300 sessions, each of whose lists hold neighbours of one item from a long tail."""
    sessions = np.repeat(np.arange(300), random.geometric(0.4, 300))
    clicks = np.zeros(len(sessions), GRADE)
    clicks["seq"], clicks["session"] = np.arange(len(sessions)), sessions
    topics = (ITEMS ** random.random(300)).astype(int)
    lists = (topics[sessions, None, None] + random.integers(0, 8, (len(sessions), 1, 5))) % ITEMS
    plan = Plan(rules=Rules(), cut=0, start=0, end=0, first_seq=0, clicks=len(sessions), log_digest="")
    evidence = Evidence(plan, ["model"], CATALOGUE)
    evidence.add(Grades(clicks, [], lists.astype(np.int32), np.zeros((len(sessions), 1), np.int16)))
    outcomes = evidence.graded_lists()
    return evidence.coverage(0, outcomes, ITEMS), evidence.popularity(0, outcomes)


def test_intervals_of_coverage_and_popularity_cover_their_means_93_to_97_times_in_100():
    random = np.random.default_rng(0)
    for estimates in zip(*(coverage_and_popularity(random) for _ in range(2000)), strict=True):
        truth = np.mean([estimate.value for estimate in estimates])
        covered = np.mean([estimate.low <= truth <= estimate.high for estimate in estimates])
        assert 0.93 <= covered <= 0.97


def test_the_order_of_steps_changes_no_interval(shop):
    split, named_models = split_log(shop, Rules()), name_models(["sr", "pop"])
    engine = start_engine(split.history, named_models, Resources(1)).engine
    steps = [engine.step(clicks) for clicks, _ in batches(split, size=50)]
    results = []
    for order in (steps, [*steps[-2::-1], steps[-1]]):
        run = open_run(split, named_models)
        for step in order:
            run.observe(step, np.zeros(len(step.asked)))
        summary = run.finish()
        results.append([summary.verdict, *((its.intervals, its.differences) for its in summary.models.values())])
    assert results[0] == results[1]
    for model in summary.models.values():
        assert list(model.intervals) == ["hr", "mrr", "ndcg", "coverage", "popularity"]
        for metric, (low, high) in model.intervals.items():
            assert (low + high) / 2 == pytest.approx(getattr(model, metric), abs=1e-6) or high == 1
