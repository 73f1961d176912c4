import json
from pathlib import Path

import msgspec
import polars as pl
import pytest

import nextclick
from nextclick.simulator.events.batch import Events
from nextclick.simulator.runs.summary import Summary
from nextclick.streams.journal.batch import JournalBatch
from nextclick.streams.journal.envelope import Decoder
from nextclick.streams.journal.records import Frame
from nextclick.streams.kafka.protocol.ledger import Ledger
from nextclick.streams.kafka.protocol.records import (
    ClicksRecord,
    HistoryItems,
    ResultsRecord,
    RunHeader,
    ShardResult,
)
from nextclick.streams.load.results.trial import StressResult

STORED = Path(__file__).parent / "0.1.0"
LOG = STORED / "clicks.parquet"
BUNDLES = sorted((STORED / "bundles").iterdir())
HYBRID = STORED / "bundles" / "hybrid"


def holds(document, stored):
    """Whether everything that was stored is in the document, which may have gained keys."""
    if isinstance(stored, dict):
        return all(key == "format_version" or holds(document[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(document) == len(stored) and all(map(holds, document, stored))
    return document == stored


@pytest.fixture(scope="module")
def lists():
    return nextclick.replay(LOG, BUNDLES, exclude="none").predictions


@pytest.mark.parametrize("bundle", [bundle for bundle in BUNDLES if bundle != HYBRID], ids=lambda bundle: bundle.name)
def test_a_bundle_still_gives_its_lists(lists, bundle):
    then = pl.read_parquet(STORED / "lists.parquet").filter(model=f"bundles/{bundle.name}")
    now = lists.filter(model=str(bundle))
    assert now["seq"].to_list() == then["seq"].to_list()
    has_weights = bundle.name in ("bprmf", "gru4rec", "bert4rec")  # floats round otherwise on another processor
    same = now["items"].explode() == then["items"].explode()
    assert same.mean() >= (0.999 if has_weights else 1)


def test_a_hybrid_with_its_ranker_trained_again_is_at_least_as_accurate(lists):
    now = lists.filter(model=str(HYBRID))
    then = pl.read_parquet(STORED / "lists.parquet").filter(model="bundles/hybrid")
    assert now["seq"].to_list() == then["seq"].to_list()

    def accuracy(listed):
        ranks = [
            items.index(target) + 1 for items, target in zip(listed, now["target"], strict=True) if target in items
        ]
        return len(ranks), sum(1 / rank for rank in ranks)

    hits, reciprocal_ranks = accuracy(now["items"].to_list())
    old_hits, old_reciprocal_ranks = accuracy(then["items"].to_list())
    assert hits >= old_hits > 0
    assert reciprocal_ranks >= old_reciprocal_ranks


@pytest.mark.parametrize("name", ["gru4rec", "bert4rec"])
def test_a_network_stays_as_fitted_when_its_bundle_is_stored_again(name, tmp_path):
    again = nextclick.train(LOG, STORED / "bundles" / name, tmp_path / "again")
    assert json.loads((again / "bundle.json").read_text())["model"]["parameters"]["online"] is False


@pytest.mark.parametrize("name", ["live", "published", "frozen"])
def test_a_run_folder_opens_whole_and_gives_its_verdict(name, tmp_path):
    folder = STORED / "runs" / name
    stored = json.loads((folder / "summary.json").read_text())
    assert holds(json.loads(msgspec.json.encode(Summary.read(folder))), stored)
    (comparison,) = nextclick.report(folder, out=tmp_path / "report.html").summary.comparisons
    assert comparison.verdict.best == stored["verdict"]["best"]
    assert {name: model.mrr for name, model in comparison.models.items()} == pytest.approx(
        {name: model["mrr"] for name, model in stored["models"].items()}
    )


def test_a_load_tests_result_opens_whole():
    text = (STORED / "stress" / "stress.json").read_bytes()
    assert holds(json.loads(msgspec.json.encode(msgspec.json.decode(text, type=StressResult))), json.loads(text))


def records_of(topic, kinds, run_id):
    values = msgspec.msgpack.decode((STORED / "kafka" / f"sample.{topic}.msgpack").read_bytes())
    decode = Decoder(topic, kinds, run_id)
    return [decode(offset, value) for offset, value in enumerate(values)]


def test_a_runs_kafka_records_give_its_clicks_and_its_ranks():
    header = records_of("clicks", ClicksRecord, None)[0]
    assert isinstance(header, RunHeader)
    records = records_of("clicks", ClicksRecord, header.run_id)
    clicks = Events.concatenate([JournalBatch.of(record).events for record in records if isinstance(record, Frame)])
    replayed = pl.read_parquet(LOG)[header.plan.first_seq :]
    assert (clicks.sessions, clicks.times.tolist()) == (replayed["session"].to_list(), replayed["time"].to_list())

    item_ids = [item for record in records if isinstance(record, HistoryItems) for item in record.ids]
    ledger, ranks = Ledger(header, 2, item_ids), {}
    for record in records_of("results", ResultsRecord, header.run_id):
        if isinstance(record, ShardResult):
            grades = ledger.enter(record).step.grades
            ranks |= dict(zip(grades.clicks["seq"].tolist(), grades.ranks[:, 1].tolist(), strict=True))
    embedded = pl.read_parquet(STORED / "runs" / "live" / "predictions.parquet").filter(model="stan")
    assert ledger.is_complete
    assert ranks == dict(embedded.select("seq", "rank").rows())
