"""Under `keep`, a network that learns live forgets the items that nobody clicks any longer."""

from functools import cache

import numpy as np
import pytest

from nextclick.recommenders.hybrid.signals.gru import GruSignals
from nextclick.recommenders.interface import NO_ITEM, Context, Sessions
from nextclick.recommenders.neural.online.item_rows import NO_ROW, ItemRows
from nextclick.simulator.events.times import HOUR, MINUTE
from nextclick.simulator.models.fitting import Resources, fit_bundle, start_engine
from nextclick.simulator.models.named import NamedModel
from tests.recommenders.neural.support import ONLINE, walks
from tests.replays import split_at

ONE_THREAD = Resources(threads=1)
TINY = "epochs=1,units=8,n_sample=16,batch_size=64"
ON_SALE = 12
VISITS_AN_HOUR = 6
HOURS = 14
RETURNING = 0


def changing_clicks():
    """Each hour, four items give way to new ones. In the last hour one of the first is back."""
    clicks = []
    for visit, walk in enumerate(walks(HOURS * VISITS_AN_HOUR, ON_SALE)):
        hour = visit // VISITS_AN_HOUR
        items = [4 * hour + item for item in walk]
        if hour == HOURS - 1:
            items.append(RETURNING)
        clicks += [(visit, item, visit * 3600 // VISITS_AN_HOUR + place) for place, item in enumerate(items)]
    return clicks


@cache
def split_for(keep=2 * HOUR):
    return split_at(2 * 3600, *changing_clicks(), keep=keep, tick=10 * MINUTE, fill="none", k=100)


@cache
def bundle_for(name, keep):
    spec = name + ("," if ":" in name else ":") + TINY
    return NamedModel(name, fit_bundle(split_for(keep).history, NamedModel.of(spec), ONE_THREAD))


def started(name="gru4rec", keep=2 * HOUR, state=None):
    return start_engine(split_for(keep).history, [bundle_for(name, keep)], ONE_THREAD, state).engine


def run_until(engine, hour, ask=None):
    split = split_for(engine.rules.keep)
    events = split.events(engine.next_seq, split.log.index_at(split.log.times[0] + round(hour * HOUR)))
    return engine.step(events, None if ask is None else np.full(events.size, ask)).lists[:, 0]


def model_of(engine):
    (model,) = engine.models.values()
    return model


def ids_listed(engine):
    (items,) = engine.recommend(Sessions.of([[len(engine.item_ids) - 1]], engine.time))[:, 0]
    return {engine.item_ids[item] for item in items if item != NO_ITEM}


def ids_clicked(engine, hours_ago):
    """In the part of that time which the models have learned."""
    log = split_for().log
    boundary = engine.time - (engine.time - split_for().cut) % (10 * MINUTE)
    items = log.items[log.index_at(boundary - round(hours_ago * HOUR)) : log.index_at(boundary)]
    return set(log.item_ids.gather(items))


@pytest.mark.parametrize("name", [*ONLINE, "gru4rec:constrained_embedding=false,embedding=4"])
def test_it_lists_the_items_of_the_kept_clicks_and_holds_no_others(name):
    engine = started(name)
    for hour in range(5, HOURS - 1):
        run_until(engine, hour)
        listed = ids_listed(engine)
        assert ids_clicked(engine, 2) <= listed <= ids_clicked(engine, 2.5)
        assert len(model_of(engine).weights()["items"]) == len(listed)


def test_without_keep_an_items_row_is_its_number_for_ever():
    engine = started(keep=None)
    run_until(engine, HOURS)
    assert model_of(engine).rows.items.tolist() == list(range(len(engine.item_ids)))
    assert ids_listed(engine) == set(engine.item_ids)


def test_an_item_that_returns_is_learned_anew():
    engine = started()
    run_until(engine, 3)
    returning = str(RETURNING)
    assert returning in ids_listed(engine)
    run_until(engine, HOURS - 1)
    assert returning not in ids_listed(engine)
    run_until(engine, HOURS)
    assert returning in ids_listed(engine)


@pytest.mark.parametrize("name", ["gru4rec", "narm"])
def test_forgetting_changes_no_score_of_the_other_items(name):
    engine = started(name)
    run_until(engine, 6)
    model = model_of(engine)
    state = model._learner.state
    newest = Sessions.of([state.rows.items[-2:].tolist()], engine.time)
    before = dict(zip(*(ranked[0].tolist() for ranked in model.recommend(newest, 100)), strict=True))
    ended = Sessions.of([[0]], engine.time - HOUR)
    model.learn(split_for().history.as_update()._replace(first_new=10**9, boundary=engine.time, forgotten=ended))
    after = dict(zip(*(ranked[0].tolist() for ranked in model.recommend(newest, 100)), strict=True))
    assert 2 < len(after) < len(before)
    assert after == pytest.approx({item: before[item] for item in after})


@pytest.mark.parametrize("name", ["gru4rec", "sasrec"])
def test_batches_snapshots_and_other_workers_lists_change_nothing(name):
    whole = started(name)
    expected = run_until(whole, HOURS)

    engine = started(name)
    parts = []
    for hour in np.arange(2.75, HOURS + 0.1, 0.75):
        parts.append(run_until(engine, hour))
        engine = started(name, state=engine.state())
    np.testing.assert_equal(np.concatenate(parts), expected)

    not_asked = started(name)
    run_until(not_asked, HOURS, ask=False)
    np.testing.assert_equal(
        [model_of(engine).weights(), model_of(not_asked).weights()], [model_of(whole).weights()] * 2
    )


@pytest.mark.parametrize("name", ["gru4rec", "bert4rec"])
def test_it_starts_afresh_after_a_silence_that_outlasts_every_click(name):
    engine = started(name)
    run_until(engine, 3)
    engine.idle_until(engine.time + 5 * HOUR)
    engine = started(name, state=engine.state())
    assert not ids_listed(engine)
    split = split_for()
    events = split.events(engine.next_seq, engine.next_seq + 60)
    engine.step(events._replace(times=events.times + 6 * HOUR))
    assert ids_listed(engine)


def test_the_hybrids_gru_finds_its_candidates_in_the_rows_that_are_left():
    engine = started()
    run_until(engine, 8)
    gru = GruSignals(seed=0, online=True)
    gru.restore(split_for().history.as_update(), model_of(engine).weights(), Context())
    query = Sessions.of([gru.rows.items[-2:].tolist()], engine.time)
    vectors = gru.vectors(query)
    best = model_of(engine).recommend(query, 5).items
    assert gru.propose(vectors, 5).tolist() == best.tolist()

    signals = np.zeros((2, 1, 6), np.float32)
    gru.describe(vectors, np.insert(best, 5, 0, axis=1), signals)  # item 0 has been forgotten
    probabilities = signals[0, 0]
    assert (np.diff(probabilities) < 0).all()
    assert probabilities[-1] == 0


def test_padding_and_items_without_a_row_have_no_row():
    rows = ItemRows(np.array([4, 0]))
    rows.add(np.array([2]))
    found = rows.of(np.array([[0, 1, 2], [4, 99, NO_ITEM]]))
    assert found.tolist() == [[1, NO_ROW, 2], [0, NO_ROW, NO_ROW]]
    assert rows.items_at(found).tolist() == [[0, NO_ITEM, 2], [4, NO_ITEM, NO_ITEM]]
