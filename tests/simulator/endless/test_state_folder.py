import numpy as np
import pytest

from nextclick.errors import InputError
from nextclick.jobs.report import report_runs
from nextclick.simulator.endless.folder import StateFolder, claim_default_folder
from nextclick.simulator.endless.rules import endless_plan
from nextclick.simulator.endless.totals import EndlessTotals
from nextclick.simulator.events.vocabulary import Vocabulary
from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.models.named import name_models
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Period, split_log
from nextclick.simulator.replaying.embedded import evaluate
from tests.replays import engine_for

MODELS = ["pop", "sr", "stan"]


def test_a_report_on_restored_totals_agrees_with_a_replay(shop, tmp_path):
    split = split_log(shop, Rules(), Period(cut=int(shop.times[2000])))
    engine = engine_for(split, *MODELS)

    def new_totals():
        return EndlessTotals(endless_plan(split.history), MODELS, Vocabulary.of(split.history.log, engine.item_ids))

    totals = new_totals()
    for events, _ in batches(split, size=500):
        state = totals.state()
        totals = new_totals()
        totals.restore(state)
        totals.observe(engine.step(events), np.zeros(0))
    with StateFolder(tmp_path, "serve", "digest") as folder:
        folder.publish(totals)

    (comparison,) = report_runs([tmp_path], {}).figures.comparisons
    replayed = evaluate(split, name_models(MODELS), Resources(threads=1))
    assert (comparison.lists, comparison.sessions) == (replayed.graded, replayed.sessions)
    assert (comparison.verdict.best, comparison.verdict.winner) == (replayed.verdict.best, replayed.verdict.winner)
    for name, expected in replayed.models.items():
        model = comparison.models[name]
        assert (model.hr, model.mrr, model.coverage) == (expected.hr, expected.mrr, expected.coverage)
        assert model.estimate("mrr").margin == pytest.approx(expected.estimate("mrr").margin, rel=0.1)
        for metric, difference in expected.differences.items():
            assert model.differences[metric].value == pytest.approx(difference.value)
            assert model.differences[metric].margin == pytest.approx(difference.margin, rel=0.1)
    lists = {group.name: group.lists for group in comparison.groups}
    assert 0 < lists["last day"] < lists["new"] + lists["repeat"] == comparison.lists


def test_a_folder_in_use_or_of_something_else_is_refused(tmp_path):
    with StateFolder(tmp_path / "state", "serve", "one log"), pytest.raises(InputError, match="is in use"):
        StateFolder(tmp_path / "state", "serve", "one log")
    with pytest.raises(InputError, match="belongs to another log"):
        StateFolder(tmp_path / "state", "serve", "another log")
    with pytest.raises(InputError, match="belongs to nextclick serve"):
        StateFolder(tmp_path / "state", "shadow", "one log")
    with pytest.raises(InputError, match="holds other files"):
        StateFolder(tmp_path, "serve", "one log")
    StateFolder(tmp_path / "state", "serve", "one log").close()


def test_the_default_folder_is_found_again_unless_it_is_taken(tmp_path, monkeypatch):
    def claim(digest):
        return claim_default_folder("run", lambda path: StateFolder(path, "serve", digest))

    monkeypatch.chdir(tmp_path)
    with claim("a") as first, claim("a") as beside:
        pass
    with claim("b") as other, claim("a") as again:
        assert [str(each.path) for each in (first, beside, other, again)] == [
            "state/run",
            "state/run-2",
            "state/run-3",
            "state/run",
        ]
