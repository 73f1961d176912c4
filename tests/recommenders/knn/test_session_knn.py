import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextclick.recommenders.interface import Context, Sessions
from nextclick.recommenders.spec import ModelSpec
from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.events.times import DAY
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Period, split_log
from tests import oracle
from tests.replays import engine_for, served_ids, served_lists, split_at, splits

DECAYS = st.sampled_from(["same", "div", "quadratic", "log", "linear"])
CLICKS = st.sampled_from([1e-5, 1.3, 4.9])
STAN = {"lambda_spw": CLICKS, "lambda_snh": st.sampled_from([0.05, 2]), "lambda_inh": CLICKS}
PARAMETERS = {
    "sknn": {"similarity": st.sampled_from(["jaccard", "cosine"])},
    "vsknn": {"weighting": DECAYS, "weighting_score": DECAYS, "idf_weighting": st.sampled_from([0, 1, 5])},
    "stan": STAN,
    "vstan": {
        **STAN,
        "similarity": st.sampled_from(["cosine", "vec"]),
        "lambda_ipw": CLICKS,
        "lambda_idf": st.sampled_from([0, 2]),
    },
}
SIZES = {"k": st.sampled_from([1, 3, 50]), "sample_size": st.sampled_from([1, 7, 20, 500])}


@pytest.mark.parametrize("name", PARAMETERS)
@given(split=splits(), data=st.data(), batch_size=st.sampled_from([1, 9, 1000]))
def test_lists_match_brute_force(name, split, data, batch_size):
    parameters = data.draw(st.fixed_dictionaries(PARAMETERS[name] | SIZES))
    model = f"{name}:" + ",".join(f"{key}={value}" for key, value in parameters.items())
    expected = oracle.live_lists(split, oracle.knn(name, ModelSpec.parse(model).config()))
    assert served_lists(split, model, batch_size) == expected


@pytest.mark.parametrize("model", ["vsknn:k=2", "stan:k=2,lambda_spw=50,lambda_inh=50"])
def test_only_the_latest_200_clicks_of_a_session_count(model):
    bots = [(bot, (click * (bot + 2)) % 331, click * 10 + bot) for bot in range(3) for click in range(260)]
    split = split_at(2300, *bots, fill="none")
    expected = oracle.live_lists(split, oracle.knn(model.partition(":")[0], ModelSpec.parse(model).config()))
    assert served_lists(split, model) == expected


def test_time_decay_still_orders_neighbours_that_are_years_old():
    day = 86_400
    old = [(1, "A", 0), (1, "B", 1), (2, "A", day), (2, "C", day + 1)]
    split = split_at(3000 * day, *old, (3, "X", 2999 * day), (4, "A", 3000 * day), fill="none")
    assert served_ids(split, "stan:lambda_snh=0.1") == [["A", "C", "B"]]


def test_a_neighbour_years_older_than_the_others_is_still_listed():
    day = 86_400
    history = [(1, "A", 0), (1, "B", 1), (2, "A", 2999 * day), (2, "C", 2999 * day)]
    split = split_at(3000 * day, *history, (4, "A", 3000 * day), fill="none")
    assert served_ids(split, "stan:lambda_snh=0.1") == [["A", "C", "B"]]


def test_the_index_stops_growing_under_a_horizon():
    log = synthetic_shop(clicks=120_000, items=500, days=40)
    split = split_log(log, Rules(keep=2 * DAY), Period(test_days=36))
    engine = engine_for(split, "vsknn")
    sizes = []
    for clicks, _ in batches(split, size=2000):
        engine.step(clicks, ask=clicks.items < 0)
        sizes.append(engine.models["vsknn"].index.nbytes)
    assert max(sizes[-10:]) < 1.5 * max(sizes[:10])


def test_a_sample_of_more_than_65536_sessions_reaches_the_oldest():
    crowd = [(session, "A", 10) for session in range(2, 70_000)]
    split = split_at(100, (1, "A", 0), (1, "B", 1), (1, "C", 2), *crowd, (0, "B", 100), (0, "A", 101), fill="none")
    assert served_ids(split, "vsknn:k=1,sample_size=70000,idf_weighting=0")[1] == ["A", "B", "C"]
    assert served_ids(split, "vsknn:k=1,sample_size=69000,idf_weighting=0")[1] == ["A"]


@pytest.mark.parametrize("name", ["sknn:similarity=jaccard", "sknn", "vsknn", "stan:lambda_snh=0.05", "vstan"])
def test_a_few_neighbours_of_many_candidates_match_brute_force(name):
    """Here the sample takes several rounds, and most candidates are ruled out without being weighed."""
    split = split_log(synthetic_shop(clicks=1500, items=25, days=3), Rules(fill="none"), Period(test_days=0.25))
    model = f"{name}{',' if ':' in name else ':'}k=6,sample_size=120"
    expected = oracle.live_lists(split, oracle.knn(name.partition(":")[0], ModelSpec.parse(model).config()))
    assert served_lists(split, model) == expected


def fitted(shop, threads=1):
    history = split_log(shop, Rules()).history.as_update()
    model = ModelSpec.parse("vstan").build()
    model.fit(history, Context(threads=threads))
    return model, history.sessions


def test_helper_threads_change_no_list_in_a_run_of_small_batches(shop):
    alone, sessions = fitted(shop)
    helped, _ = fitted(shop, threads=3)
    for first in range(0, sessions.size, 5):
        queries = sessions.take(slice(first, first + first % 60))
        assert np.array_equal(helped.recommend(queries, 10), alone.recommend(queries, 10))


def test_queries_may_be_strided_or_of_a_narrower_type(shop):
    model, sessions = fitted(shop)
    expected = model.recommend(sessions, 10).items[::3]
    strided = sessions.take(slice(None, None, 3))
    narrow = Sessions(strided.clicks, strided.starts.astype(np.int32), strided.ends.astype(np.int32))
    assert np.array_equal(model.recommend(strided, 10).items, expected)
    assert np.array_equal(model.recommend(narrow, 10).items, expected)
