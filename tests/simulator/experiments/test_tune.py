import polars as pl
import pytest

from nextclick.errors import InputError
from nextclick.recommenders.spec import ModelSpec
from nextclick.simulator.experiments.tune import ParameterSearch, tune_model
from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.models.named import name_models
from nextclick.simulator.replaying.embedded import evaluate
from nextclick.simulator.replaying.options import load_split


def tuned(log, model="stan:k=30", **search):
    return tune_model(load_split(log, {}).history, model, ParameterSearch(**search), Resources(threads=1))


def figures(tuning):
    return [(trial.model, trial.mrr) for trial in tuning.trials]


def test_the_printed_model_repeats_the_best_trial_and_keeps_what_was_typed(shop):
    tuning = tuned(shop, trials=6)
    assert len(tuning.trials) == 6
    assert {ModelSpec.parse(trial.model).parameters["k"] for trial in tuning.trials} == {30}
    validation = load_split(shop, {"cut": tuning.validation_start, "until": tuning.validation_end})
    again = evaluate(validation, name_models([tuning.model]), Resources()).models[tuning.model]
    assert again.mrr == max(trial.mrr for trial in tuning.trials)


def test_clicks_after_the_cut_change_nothing(shop):
    after = pl.col("time") >= load_split(shop, {}).cut
    scrambled = shop.to_frame().with_columns(item=pl.when(after).then(pl.lit("junk")).otherwise("item"))
    assert figures(tuned(scrambled, trials=4)) == figures(tuned(shop, trials=4))


def test_long_sessions_can_be_left_out_of_the_validation_days(shop):
    tuning = tuned(shop, trials=1, max_session_clicks=3)
    period = {"cut": tuning.validation_start, "until": tuning.validation_end, "max_session_clicks": 3}
    again = evaluate(load_split(shop, period), name_models([tuning.model]), Resources()).models[tuning.model]
    assert again.mrr == tuning.trials[0].mrr != tuned(shop, trials=1).trials[0].mrr


def test_a_spent_budget_leaves_the_model_as_given(shop):
    assert [trial.model for trial in tuned(shop, budget=0).trials] == ["stan:k=30"]


@pytest.mark.parametrize(
    ("model", "search", "message"),
    [
        ("pop", {}, "no parameter left"),
        ("sr:steps=3", {}, "no parameter left"),
        ("sr", {"validation_days": 9}, "nothing"),
    ],
)
def test_a_pointless_search_is_refused(shop, model, search, message):
    with pytest.raises(InputError, match=message):
        tuned(shop, model, **search)
