import random

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple

from nextclick.errors import InputError
from nextclick.simulator.models.named import name_models
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.plan import Plan
from nextclick.simulator.replaying.embedded import open_run
from nextclick.streams.journal.envelope import packed
from nextclick.streams.kafka.protocol.ledger import Ledger, result_of
from nextclick.streams.kafka.protocol.records import RunHeader
from nextclick.streams.kafka.protocol.shards import Shard
from tests.replays import engine_for, split_at, splits


def results_of(split, shard, size=8192, model="pop"):
    engine = engine_for(split, model)
    return [
        result_of(shard, clicks, due, engine.step(clicks, shard.owns(clicks.sessions)))
        for clicks, due in batches(split, size=size)
    ]


def ledger_for(split):
    ids = split.history.log.item_ids.to_list()
    return Ledger(RunHeader(plan=Plan.of(split), history_digest="", history_items=len(ids)), 1, ids), ids


def rows(steps):
    return sorted(
        (grade.tolist(), visitor, items.tolist(), ranks.tolist())
        for step in steps
        for grade, visitor, items, ranks in zip(*astuple(step.grades)[:4], strict=True)
    )


@given(splits(), st.integers(0, 1000))
def test_overlapping_results_in_any_order_count_each_click_once(split, seed):
    chance = random.Random(seed)
    shards = [*Shard.all_of(2), Shard(0, 2), *Shard.all_of(3)[:2]]
    queues = [results_of(split, shard, chance.choice([3, 17, 500]), "sr") for shard in shards]
    (ledger, ids), steps = ledger_for(split), []
    while queues := [queue for queue in queues if queue]:
        queue = chance.choice(queues)
        steps.append(ledger.enter(queue.pop(0) if chance.random() < 0.8 else queue[0]).step)
    engine = engine_for(split, "sr")
    assert rows(steps) == rows(engine.step(clicks) for clicks, _ in batches(split))
    assert sorted(np.concatenate([step.asked for step in steps])) == list(range(split.first_seq, len(split.log)))
    assert (ledger.is_complete, steps[-1].progress, ids) == (True, engine.progress, engine.item_ids)


def test_workers_with_9_hits_in_10_and_10_in_90_have_a_hit_rate_of_19_percent():
    names = np.array([f"s{number}" for number in range(400)])
    first, second = (names[shard.owns(names.tolist())] for shard in Shard.all_of(2))
    targets = zip([*first[:10], *second[:90]], "A" * 9 + "B" + "A" * 10 + "B" * 80, strict=True)
    clicks = [click for name, item in targets for click in [(name, "A", 10), (name, item, 11)]]
    split = split_at(10, ("old", "A", 0), *clicks, k=1)
    (ledger, _), run = ledger_for(split), open_run(split, name_models(["pop"]))
    for shard in Shard.all_of(2):
        step, _, latencies = ledger.enter(*results_of(split, shard))
        assert (np.count_nonzero(step.grades.ranks), step.grades.size) == [(9, 10), (10, 90)][shard.index]
        run.observe(step, latencies)
    assert run.finish().models["pop"].hr == pytest.approx(0.19)


def test_a_run_with_a_shard_missing_is_not_complete(split):
    ledger, _ = ledger_for(split)
    step = ledger.enter(*results_of(split, Shard(0, 2))).step
    assert (ledger.is_complete, step.progress.next_seq) == (False, split.first_seq)


@pytest.mark.parametrize(
    "damage",
    [
        lambda result: {"graded_lists": packed(np.frombuffer(result.graded_lists, "<i4") + 10**6, "<i4")},
        lambda result: {"ranks": packed(np.frombuffer(result.ranks, "<i2") + 21, "<i2")},
        lambda result: {"lists": result.lists[:-80]},
        lambda result: {"seqs": packed(np.frombuffer(result.seqs, "<i8") - 1, "<i8")},
    ],
)
def test_a_result_that_makes_no_sense_is_refused(split, damage):
    (result,) = results_of(split, Shard(0, 1))
    with pytest.raises(InputError, match="is damaged"):
        ledger_for(split)[0].enter(msgspec.structs.replace(result, **damage(result)))
