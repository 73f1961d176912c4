import polars as pl
import pytest

import nextclick
from nextclick.errors import InputError
from nextclick.simulator.replaying.options import load_split
from tests.support import log_of

RULES = {"k": 8, "exclude": "seen", "fill": "none", "collapse_repeats": True, "gap": "20m", "frozen": True}


def figures(result):
    (model,) = result.summary.models.values()
    return model.predictions, model.hr, model.mrr


@pytest.mark.parametrize("rules", [RULES, {"tick": "1h", "keep": "1d"}, {"protocol": "published", "k": 5}])
def test_a_bundles_rules_are_the_defaults_of_its_replay(shop, tmp_path, rules):
    bundled = nextclick.replay(shop, nextclick.train(shop, "sr", tmp_path / "sr", **rules))
    fresh = nextclick.replay(shop, "sr", **rules)
    assert bundled.summary.rules == fresh.summary.rules
    assert figures(bundled) == figures(fresh)


def test_an_option_overrides_a_bundles_rule_and_leaves_the_others(shop, tmp_path):
    bundle = nextclick.train(shop, "sr", tmp_path / "sr", **RULES)
    rules = nextclick.replay(shop, bundle, k=3, frozen=False).summary.rules
    assert (rules.k, rules.frozen, rules.exclude) == (3, False, "seen")


def test_by_default_no_list_holds_the_item_just_clicked_and_no_reload_is_graded(shop):
    default, plain = (nextclick.replay(shop, "spop", exclude=exclude).predictions for exclude in (None, "none"))
    clicks = shop.to_frame().with_row_index("seq").select("seq", current=pl.col("item").shift().over("session"))
    default, plain = (lists.join(clicks, on="seq") for lists in (default, plain))
    assert not default["items"].list.contains(default["current"]).any()
    assert plain["items"].list.contains(plain["current"]).all()
    assert default["seq"].to_list() == plain.filter(pl.col("target") != pl.col("current"))["seq"].to_list()
    assert len(default) < len(plain)


def test_the_published_protocol_excludes_nothing_by_default(shop):
    assert load_split(shop, {"protocol": "published"}).rules.exclude == "none"


def test_the_last_graded_list_of_a_session_that_ends_in_a_reload_still_counts():
    log = log_of((0, "A", 0), (1, "A", 9000), (1, "B", 9001), (1, "C", 9002), (1, "C", 9003))
    result = nextclick.replay(log, "pop", score="last", test_days=0.01)
    assert result.predictions["seq"].to_list() == [3]


def test_long_sessions_can_be_left_out_of_the_test_period_alone():
    crawler = [("crawler", click % 9, 60 * click) for click in range(100)]
    log = log_of(*crawler, (1, "A", 5000), (1, "B", 5001))
    split = load_split(log, {"test_days": 0.03, "max_session_clicks": 20})
    assert (split.first_seq, split.size) == (56, 2)
    assert split.log.notes[-1] == "Test sessions of over 20 clicks are left out: 1, with 44 clicks."


def test_item_support_is_refused_where_it_would_do_nothing(shop):
    with pytest.raises(InputError, match="--min-item-support filters a log only under --protocol published"):
        load_split(shop, {"min_item_support": 3})
