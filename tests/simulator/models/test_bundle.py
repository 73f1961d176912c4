import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from nextclick.errors import InputError
from nextclick.jobs.train import train_bundle
from nextclick.simulator.events.times import DAY, format_time
from nextclick.simulator.models.bundle import Bundle
from nextclick.simulator.models.named import name_models
from nextclick.simulator.replaying.options import load_split
from tests.outcomes import with_outcomes
from tests.replays import served_ids


@pytest.fixture
def days(shop):
    return [format_time(shop.times[0] + day * DAY) for day in range(4)]


def trained(log, model, out, **options):
    train_bundle(log, model, out, options)
    return out


def lists(log, model, **options):
    return served_ids(load_split(log, options, name_models([model])), model)


@pytest.mark.parametrize("protocol", ["live", "published"])
@pytest.mark.parametrize("model", ["stan:k=20", "gru4rec:epochs=1,units=8"])
def test_a_bundle_gives_the_lists_of_the_model_it_saved(shop, tmp_path, model, protocol):
    bundle = trained(shop, model, tmp_path / "bundle", protocol=protocol)
    assert lists(shop, bundle, protocol=protocol) == lists(shop, model, protocol=protocol)


def test_an_older_bundle_catches_up_when_live_and_stays_stale_when_frozen(shop, days, tmp_path):
    bundle = trained(shop, "sr", tmp_path / "bundle", cut=days[1])
    assert lists(shop, bundle, cut=days[3]) == lists(shop, "sr", cut=days[3])
    stale = lists(shop, bundle, cut=days[3], frozen=True, fill="none")
    assert stale == lists(shop, "sr", cut=days[1], frozen=True, fill="none")[-len(stale) :]


def test_a_later_log_continues_the_bundles_history(shop, days, tmp_path):
    clicks, first = shop.to_frame(), shop.index_at(shop.times[0] + 2 * DAY)
    bundle = trained(clicks[:first], "stan", tmp_path / "bundle", test_days=0)
    assert lists(clicks[first:], bundle, cut=days[3]) == lists(shop, "stan", cut=days[3])


def test_a_bundle_that_has_seen_the_test_clicks_is_refused(shop, days, tmp_path):
    with pytest.raises(InputError, match="clicks that it has seen"):
        lists(shop, trained(shop, "pop", tmp_path / "bundle", test_days=0), cut=days[2])


def test_a_bundle_of_another_log_is_refused(shop, days, tmp_path):
    other = shop.take(np.arange(1, len(shop)))
    with pytest.raises(InputError, match="fitted on other clicks"):
        lists(shop, trained(other, "pop", tmp_path / "bundle", cut=days[2]), cut=days[2])


def test_a_bundle_stores_every_parameter_so_that_new_defaults_cannot_change_it(shop, tmp_path):
    spec = Bundle.load(trained(shop, "sknn:k=7", tmp_path / "bundle")).spec
    assert spec.parameters.keys() == {"k", "sample_size", "similarity"}


def test_training_never_overwrites(shop, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="already holds"):
        trained(shop, "pop", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize("name", ["bundle.json", "clicks.parquet", "items.parquet", "weights.safetensors"])
def test_a_truncated_file_is_reported(shop, tmp_path, name):
    path = trained(shop, "pop", tmp_path / "bundle") / name
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged"):
        Bundle.load(path.parent)


@pytest.fixture(scope="module")
def two_bundles(shop, tmp_path_factory):
    """With different histories and weights."""
    ours, theirs = (
        trained(log, "pop", tmp_path_factory.mktemp("bundle")) for log in (shop, shop.take(np.arange(500, 5000)))
    )
    folders = [tmp_path_factory.mktemp("weighted") for _ in range(2)]
    for number, (source, folder) in enumerate(zip((ours, theirs), folders, strict=True), 1):
        replace(Bundle.load(source), weights={"vectors": np.full(1000, number, np.float32)}).save(folder)
    return folders


@pytest.mark.parametrize("damage", ["zeroed", "swapped", "missing"])
@pytest.mark.parametrize("name", ["clicks.parquet", "visitors.parquet", "items.parquet", "weights.safetensors"])
def test_a_zeroed_swapped_or_missing_file_is_reported(two_bundles, tmp_path, name, damage):
    ours, theirs = two_bundles
    path = shutil.copytree(ours, tmp_path / "bundle") / name
    content = path.read_bytes()
    path.unlink()
    if damage == "zeroed":
        path.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
    elif damage == "swapped":
        shutil.copy(theirs / name, path)
    with pytest.raises(InputError, match=f"damaged.*{name}"):
        Bundle.load(path.parent)


def test_edited_clicks_are_reported_even_in_a_bundle_without_file_digests(shop, tmp_path):
    path = trained(shop, "pop", tmp_path / "bundle") / "clicks.parquet"
    manifest = json.loads(path.with_name("bundle.json").read_text())
    del manifest["file_digests"]
    path.with_name("bundle.json").write_text(json.dumps(manifest))
    assert Bundle.load(path.parent).name == "pop"
    pl.read_parquet(path).with_columns(pl.col("item") + 1).write_parquet(path)
    with pytest.raises(InputError, match="damaged"):
        Bundle.load(path.parent)


@pytest.mark.parametrize("out", [".", "../link"])
def test_an_empty_folder_that_cannot_be_replaced_takes_a_bundle(shop, tmp_path, monkeypatch, out):
    (folder := tmp_path / "empty").mkdir()
    (tmp_path / "link").symlink_to(folder)
    monkeypatch.chdir(folder)
    trained(shop, "pop", Path(out))
    assert Bundle.load(folder).name == "pop"
    assert not list(tmp_path.rglob(".*"))


def test_a_log_that_continues_a_bundle_knows_who_is_returning(shop, days, tmp_path):
    events = with_outcomes(shop)
    bundle = trained(events, "pop", tmp_path / "bundle", cut=days[2])
    later = events.filter(pl.col("time") >= shop.times[0] + 2 * DAY)
    continued = load_split(later, {"cut": days[2]}, name_models([bundle]))
    whole = load_split(events, {"cut": days[2]})
    assert continued.groups.codes.tolist() == whole.groups.codes.tolist()
    assert set(whole.groups.codes.tolist()) == {0, 1}
    assert continued.log.outcomes.equals(whole.log.outcomes)
