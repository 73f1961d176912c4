from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextclick.errors import InputError
from nextclick.simulator.endless.rules import endless_rules
from nextclick.simulator.endless.snapshots import SNAPSHOT_FILE, Snapshots
from nextclick.simulator.events.times import DAY, HOUR, MAX_DAYS
from nextclick.simulator.models.fitting import Resources, fit_bundle, start_engine
from nextclick.simulator.models.named import NamedModel, name_models
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Period, split_log
from tests.replays import splits

ONE_THREAD = Resources(threads=1)


def require_exact_restarts(split, models, stops, folder):
    """One engine runs through. Another is restored at each stop, from a snapshot written only after later clicks."""
    named = [NamedModel(model, fit_bundle(split.history, NamedModel.of(model), ONE_THREAD)) for model in models]
    history = replace(split.history, rules=endless_rules(split.history, named))
    steady = start_engine(history, named, ONE_THREAD).engine
    restarted = start_engine(history, named, ONE_THREAD).engine
    snapshots = Snapshots(folder)
    for end in [*stops, len(split.log)]:
        events = split.events(steady.next_seq, end)
        state = restarted.state()
        restarted.step(events)
        snapshots.save(state)
        snapshots.wait()
        restarted = start_engine(history, named, ONE_THREAD, snapshots.load()).engine
        expected, step = steady.step(events), restarted.step(events)
        assert step.lists.tolist() == expected.lists.tolist()
        assert step.grades.clicks.tolist() == expected.grades.clicks.tolist()
        assert step.grades.ranks.tolist() == expected.grades.ranks.tolist()
        assert step.progress == expected.progress
    snapshots.close()


@settings(max_examples=15)
@given(splits(), st.data())
def test_a_restored_engine_goes_on_exactly(tmp_path_factory, split, data):
    stops = data.draw(st.sets(st.integers(split.first_seq + 1, len(split.log)), max_size=4))
    require_exact_restarts(split, ["sr", "stan", "itemknn"], sorted(stops), tmp_path_factory.mktemp("snapshots"))


def test_weights_that_learn_live_go_on_exactly(shop, tmp_path):
    split = split_log(shop.head(1500), Rules(keep=6 * HOUR), Period(cut=int(shop.times[1200])))
    require_exact_restarts(split, ["gru4rec:epochs=1,units=8"], [1300, 1400], tmp_path)


@pytest.mark.parametrize(
    ("model", "rules", "keep"),
    [
        ("stan", Rules(), 32 * DAY),
        ("stan", Rules(keep=2 * HOUR), 2 * HOUR),
        ("stan", Rules(frozen=True), None),
        ("docs.examples.followers:Followers", Rules(), MAX_DAYS * DAY),
    ],
)
def test_by_default_sessions_are_kept_for_the_historys_span_and_thirty_days(shop, model, rules, keep):
    history = split_log(shop, rules, Period(cut=int(shop.times[0]) + 2 * DAY)).history
    assert endless_rules(history, name_models([model])).keep == keep


def test_a_snapshot_is_due_after_some_work_or_some_hours(tmp_path):
    snapshots = Snapshots(tmp_path)
    asked = [(0, 0), (1, HOUR), (6, HOUR), (7, 2 * HOUR), (7, 8 * HOUR)]
    assert [snapshots.is_due(*each) for each in asked] == [False, False, True, False, True]


@pytest.mark.parametrize("damage", [lambda data: data[:-40], lambda data: data.replace(b"\7" * 8, b"\6" * 8, 1)])
def test_a_damaged_snapshot_is_refused(tmp_path, damage):
    snapshots = Snapshots(tmp_path)
    snapshots.save({"mark": 3, "array": np.full(100, 7, np.uint8)})
    snapshots.close()
    assert snapshots.saved_mark == 3
    path = tmp_path / SNAPSHOT_FILE
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match="is damaged"):
        Snapshots(tmp_path).load()
