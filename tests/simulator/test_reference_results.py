"""Results on public data against those of session-rec, and of a literal plain-Python reading of the live protocol."""

import pytest

from nextclick.simulator.events.merge import merge_logs
from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.models.named import name_models
from nextclick.simulator.reading.reader import read_log
from nextclick.simulator.replaying.embedded import evaluate
from nextclick.simulator.replaying.options import load_split


def result(source, model, **options):
    return evaluate(load_split(source, options), name_models([model]), Resources(threads=2)).models[model]


def published(folder, model, **options):
    return result(folder / "train.tsv.gz", model, test=folder / "test.tsv.gz", protocol="published", **options)


@pytest.mark.parametrize(
    ("data", "score", "graded", "model", "hr", "mrr"),
    [
        ("rsc15-sample", "all", 10_152, "sknn@rsc15", 0.6547, 0.3210),
        ("rsc15-sample", "all", 10_152, "vsknn@rsc15", 0.6810, 0.3685),
        ("rsc15-sample", "all", 10_152, "stan@rsc15", 0.6678, 0.3727),
        ("yoochoose-1-64", "all", 55_400, "vsknn@rsc15", 0.6741, 0.2807),
        ("yoochoose-1-64", "all", 55_400, "stan@rsc15", 0.6923, 0.2912),
        ("diginetica-slice", "all", 45_837, "sknn@diginetica", 0.4847, 0.1730),
        ("diginetica-slice", "all", 45_837, "vsknn@diginetica", 0.4856, 0.1797),
        ("diginetica-slice", "all", 45_837, "stan@diginetica", 0.5002, 0.1858),
        ("diginetica-slice", "last", 12_372, "sknn@diginetica", 0.4872, 0.1938),
        ("diginetica-slice", "last", 12_372, "vsknn@diginetica", 0.4917, 0.2030),
        ("diginetica-slice", "last", 12_372, "stan@diginetica", 0.5045, 0.2081),
    ],
)
def test_knn_matches_session_rec(shared_data, data, score, graded, model, hr, mrr):
    ours = published(shared_data / data, model, score=score)
    assert ours.predictions == graded
    assert (ours.hr, ours.mrr) == pytest.approx((hr, mrr), abs=0.003)


@pytest.mark.parametrize(
    ("model", "figures"),
    [
        ("stan@rsc15", {"ndcg": 0.4413, "coverage": 0.9414, "popularity": 0.1816}),
        ("sr", {"hr": 0.6187, "mrr": 0.3468}),
        ("itemknn", {"hr": 0.3989, "mrr": 0.1805}),
        ("vstan@rsc15", {"hr": 0.6649, "mrr": 0.3731}),
    ],
)
def test_other_models_and_metrics_match_session_rec(shared_data, model, figures):
    ours = published(shared_data / "rsc15-sample", model)
    assert {metric: getattr(ours, metric) for metric in figures} == pytest.approx(figures, abs=0.005)


@pytest.mark.parametrize(
    ("options", "hr", "mrr"),
    [({"fill": "none"}, 0.6714, 0.3452), ({"fill": "none", "frozen": True}, 0.6183, 0.3284), ({}, 0.6718, 0.3453)],
)
def test_the_live_protocol_matches_its_literal_reading(shared_data, options, hr, mrr):
    files = [shared_data / "rsc15-sample" / name for name in ("train.tsv.gz", "test.tsv.gz")]
    log, _ = merge_logs(*(read_log(file, gap=None) for file in files))  # which keeps the one duplicate row
    model = "stan:k=200,sample_size=700,lambda_spw=3.3,lambda_snh=2,lambda_inh=1.4"
    ours = result(log, model, cut="2014-04-06T00:00:00Z", exclude="none", **options)
    assert ours.predictions == 23_026
    assert (ours.hr, ours.mrr) == pytest.approx((hr, mrr), abs=0.0001)
