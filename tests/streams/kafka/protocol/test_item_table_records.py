from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from nextclick.errors import InputError
from nextclick.simulator.endless.folder import StateFolder
from nextclick.simulator.events.item_table import ItemTable
from nextclick.streams.kafka.ingest.ingest import begin_run
from nextclick.streams.kafka.protocol.item_table import item_table_of, parts_of
from tests.streams.kafka.roles import embedded_predictions, predictions, produce, produce_some, watch, work


def with_table(split, seed):
    """Stock that changes all through the replay, and enough random prices to need several records."""
    random = np.random.default_rng(seed)
    ids = pl.concat([split.log.item_ids] * 4 + [pl.Series([f"unclicked {number}" for number in range(60_000)])])
    rows = {
        "item": ids,
        "time": random.integers(split.cut, split.log.times[-1], len(ids)),
        "available": random.random(len(ids)) > 0.4,
        "price": random.random(len(ids)),
    }
    return replace(split, log=replace(split.log, item_table=ItemTable.of(pl.DataFrame(rows))))


def test_workers_obey_the_producers_table_across_shards_and_restarts(topics, split, bundles, tmp_path):
    stocked = with_table(split, seed=0)
    assert len(list(parts_of(stocked.log.item_table))) > 1
    produce_some(topics, stocked, 0)  # so the next producer writes the table again
    for other in (split, with_table(split, seed=1)):
        with pytest.raises(InputError, match="exists, with another item table"):
            produce(topics, other)
    produce(topics, stocked)
    for shard in (0, 1):
        work(topics, bundles, shard, 2)  # their bundles have no table
    summary = watch(topics, stocked, ["stan"], tmp_path / "kafka")
    rows = predictions(tmp_path / "kafka")
    assert not summary.partial
    assert rows.equals(embedded_predictions(stocked, ["stan"], tmp_path / "embedded"))
    assert not rows.equals(embedded_predictions(split, ["stan"], tmp_path / "plain"))


def test_a_run_with_no_end_is_taken_up_without_its_table_but_not_with_another(topics, split, tmp_path):
    def begin(name, split):
        folder = StateFolder(tmp_path / name, "ingest", split.history.log.digest)
        return begin_run(topics, folder, split.history, "shop", None)

    stocked = with_table(split, seed=0)
    with begin("first", stocked) as first, begin("again", split) as again:
        assert again.header == first.header
    assert item_table_of(topics, topics.header()).card == stocked.log.item_table.card
    with pytest.raises(InputError, match="another item table"):
        begin("other", with_table(split, seed=1))
