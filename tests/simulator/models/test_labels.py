from pathlib import Path

import pytest

import nextclick
from nextclick.errors import InputError
from nextclick.simulator.experiments.studies import all_studies
from nextclick.simulator.models.fitting import Resources, fit_bundle
from nextclick.simulator.models.named import NamedModel, load_bundle, name_models
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import split_log


def names_of(models):
    return [model.name for model in name_models(models)]


def test_a_label_names_the_model_and_leaves_its_parameters_alone():
    labelled, bare = name_models(["Wide STAN = stan:k=500", "stan:k=500"])
    assert (labelled.name, bare.name) == ("Wide STAN", "stan:k=500")
    assert labelled.spec == bare.spec


def test_the_keys_of_a_mapping_are_labels():
    assert names_of({"a: b": "pop", "c=d": "pop"}) == ["a: b", "c=d"]


def test_a_bundle_takes_a_label_unless_the_equals_sign_is_in_its_path(shop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit_bundle(split_log(shop, Rules()).history, NamedModel.of("Top=pop"), Resources(1)).save(Path("day=7"))
    assert names_of(["day=7", "old=day=7", Path("older=day=7")]) == ["day=7", "old", "older"]
    assert [load_bundle(Path(text)).name for text in ("day=7", "old=day=7")] == ["Top", "old"]


@pytest.mark.parametrize(
    ("models", "cause"),
    [
        (["=pop"], "label is one line"),
        (["a\nb=pop"], "label is one line"),
        (["x" * 101 + "=pop"], "label is one line"),
        ({7: "pop"}, "label is one line"),
        (["a="], "no model after it"),
        (["a=pop", "a=sr"], "a is given twice"),
    ],
)
def test_a_bad_label_is_refused(models, cause):
    with pytest.raises(InputError, match=cause):
        name_models(models)


def test_tuning_gives_the_best_setting_under_the_models_label(shop):
    assert nextclick.tune(shop, "My kNN=sknn:k=30", trials=1).summary.model == "My kNN=sknn:k=30"


def test_a_published_row_takes_a_label():
    study = all_studies()[0]
    first = study.rows[0]
    (row,) = study.narrowed([f"Theirs={first.model}"])
    assert (row.name, row.model, row.published) == ("Theirs", first.model, first.published)
