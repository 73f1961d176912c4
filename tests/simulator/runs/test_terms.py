import re

import msgspec
import pytest

from nextclick.errors import InputError
from nextclick.simulator.runs.decision import with_decision
from nextclick.simulator.runs.summary import ModelSummary
from nextclick.simulator.runs.terms import Terms
from nextclick.simulator.scoring.intervals import Estimate
from nextclick.simulator.scoring.outcomes import ModelOutcomes, OutcomeFigures
from nextclick.simulator.scoring.verdict import Verdict

UP = Estimate(0.12, 0.08, 0.16)
DOWN = Estimate(-0.1, -0.15, -0.05)
UNCLEAR = Estimate(0.01, -0.03, 0.05)
NO_INTERVAL = Estimate(0.5)


def model(hr=0.3, mrr=0.2, **fields):
    costs = {"fit_seconds": 0, "replay_seconds": 0}
    return ModelSummary(queries=9, predictions=9, hr=hr, mrr=mrr, ndcg=0, coverage=0, popularity=0, **costs, **fields)


def lifted(clicks, purchases=None, mrr=None):
    bought = OutcomeFigures(predictions=5, hr=0.4, mrr=0.1, lift={"hr": purchases})
    outcomes = purchases and ModelOutcomes(cart=OutcomeFigures(predictions=0, hr=0, mrr=0), purchase=bought)
    return model(lift={"hr": clicks, "mrr": mrr or clicks}, outcomes=outcomes)


def decided(challenger, today=None, partial=False):
    verdict = Verdict(metric="mrr", best="New", winner=None, headline="Who wins.", reasons=(), baseline="Today")
    models = {"Weak": model(mrr=0.1, lift={"hr": DOWN, "mrr": DOWN}), "Today": today or model(), "New": challenger}
    return with_decision(verdict, models, 20, partial)


def test_the_opening_sentence_gives_the_best_rivals_lift_for_clicks_and_purchases():
    verdict = decided(lifted(UP, UNCLEAR))
    assert verdict.headline == (
        "New is worth an A/B test: against Today, New lists the next click 12.0% more often (95% interval +8.0% to "
        "+16.0%), and the products that are then bought 1.0% more often (95% interval -3.0% to +5.0%)."
    )
    assert verdict.reasons == ("Who wins.",)


@pytest.mark.parametrize(
    ("challenger", "words"),
    [
        (lifted(DOWN), "^Keep Today: .* 10.0% less often"),
        (lifted(UNCLEAR, DOWN), "^Keep Today"),
        (lifted(UP, DOWN), "^The result is mixed"),
        (lifted(UP, mrr=DOWN), "^The result is mixed: .* MRR@20 is 10.0% lower"),
        (lifted(UNCLEAR, mrr=UP), "^New is worth an A/B test: .* MRR@20 is 12.0% higher"),
        (lifted(UNCLEAR, NO_INTERVAL), "^There is no clear gain: .*too little data for an interval"),
        (lifted(NO_INTERVAL), "^There are too few sessions to decide"),
        (model(), "^Today never listed the next click"),
    ],
)
def test_the_advice_follows_the_intervals(challenger, words):
    assert re.search(words, decided(challenger).headline)


def test_there_is_no_advice_from_an_unfinished_run_or_from_lists_of_unequal_length():
    assert decided(lifted(UP), partial=True).headline.startswith("The replay is unfinished: so far")
    short = msgspec.structs.replace(model(), origin="service", longest_list=8)
    assert decided(lifted(UP), short).headline.startswith("Run this again with -k 8")


@pytest.mark.parametrize(
    ("requirement", "measured", "met"),
    [
        ("hr>=0.3", 0.3, True),
        ("HR > 30%", 0.3, False),
        ("hr.lift>=-3%", -0.03, True),
        ("hr.lift>0", -0.03, False),
        ("mrr.lift>=-99%", None, False),
        ("purchase.hr>0.3", 0.4, True),
        ("purchase.hr.lift>=+0.1", 0.08, False),
        ("cart.hr>=0", None, False),
    ],
)
def test_a_requirement_holds_all_but_the_baseline_and_a_lift_to_its_worse_end(requirement, measured, met):
    models = {"Today": model(hr=0), "New": lifted(UNCLEAR, UP, mrr=NO_INTERVAL)}
    (check,) = Terms.of(list(models), "Today", [requirement]).checks(models)
    assert (check.model, check.measured, check.met) == ("New", measured, met)


@pytest.mark.parametrize(
    ("names", "baseline", "requirement", "cause"),
    [
        (["a", "b"], "c", "hr>0", "'c' is not one of the models, which are 'a', 'b'"),
        (["a"], "a", "hr>0", "needs another model"),
        (["a", "b"], None, "hr.lift>0", "needs --baseline"),
        (["a", "b"], "a", "hr.lift>=-2", "write 0.01 or 1%"),
        (["a", "b"], "a", "hr.lift<5%", "turn it round"),
        (["a", "b"], "a", "hr>=-2%", "below any value"),
        (["a", "b"], "a", "p99<50ms", "names no metric"),
    ],
)
def test_terms_that_cannot_be_meant_are_refused(names, baseline, requirement, cause):
    with pytest.raises(InputError, match=cause):
        Terms.of(names, baseline, [requirement])
