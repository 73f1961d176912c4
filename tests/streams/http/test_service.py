import pytest

from nextclick.errors import InputError
from nextclick.simulator.events.times import DAY, HOUR, MINUTE
from nextclick.simulator.models.named import name_models
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Period, split_log
from nextclick.simulator.replaying.embedded import evaluate
from nextclick.streams.http.limits import Limits
from nextclick.streams.http.messages import Click, Prefix
from tests.replays import served_ids, split_at
from tests.streams.http.serving import answers_to, in_batches, replayed_clicks, service_of
from tests.streams.support import ONE_THREAD, saved_bundle
from tests.support import START, log_of


@pytest.mark.parametrize("batch_size", [1, 37])
def test_lists_and_scores_equal_a_replays(split, bundle, batch_size):
    service = service_of(bundle)
    assert in_batches(service, replayed_clicks(split), batch_size) == served_ids(split, "stan")
    replayed = evaluate(split, name_models(["stan"]), ONE_THREAD).models["stan"]
    score = service.scoreboard.standings().scores[str(bundle)]
    assert (score.predictions, score.mean("hr"), score.mean("mrr")) == (replayed.predictions, replayed.hr, replayed.mrr)


def test_prefixes_refusals_and_heartbeats_change_no_list(split, bundle):
    service, lists = service_of(bundle), []
    for session, item, time in replayed_clicks(split)[:300]:
        service.recommend([Prefix([item, "never clicked"])])
        service.keep_time()
        refused, answer = answers_to(service, (session, "refused", time + 8 * DAY), (session, item, time))
        assert refused == (422, "time")
        lists.append(answer)
    assert lists == served_ids(split, "stan")[:300]


def test_carts_and_purchases_get_no_list_move_no_clock_and_change_no_list(split, bundle):
    service, lists = service_of(bundle), []
    for session, item, time in replayed_clicks(split)[:200]:
        cart, purchase = (session, item, time + DAY, "cart"), ("buyer", "never clicked", None, "purchase")
        before, answer, after = answers_to(service, cart, (session, item, time, "view", "a visitor"), purchase)
        assert before == after == []
        lists.append(answer)
    assert lists == served_ids(split, "stan")[:200]


def test_a_prefix_gets_the_list_of_a_session_with_those_clicks(split, bundle):
    service, items = service_of(bundle, frozen=True), split.log.item_ids[3:6].to_list()
    *_, clicked = answers_to(service, *(("new", item, split.cut) for item in items))
    assert [answer.items for answer in service.recommend([Prefix(items)])] == [clicked]


@pytest.mark.parametrize("model", ["spop", "sr", "stan", "docs.examples.followers:Followers"])
def test_a_prefix_keeps_the_items_that_nobody_has_clicked(split, tmp_path, model):
    bundle, known = saved_bundle(tmp_path / "bundle", split, model), split.log.item_ids[3]
    prefixes = [[known, "unseen"], [known], ["other", "unseen", known, "other"]]
    clicked = [answers_to(service_of(bundle), *(("new", item, split.cut) for item in items))[-1] for items in prefixes]
    assert [answer.items for answer in service_of(bundle).recommend([*map(Prefix, prefixes)])] == clicked


def test_a_new_item_is_offered_after_the_next_boundary(tmp_path):
    history = split_at(100, ("h", "A", 0), ("h", "B", 1), fill="none")
    service, cut = service_of(saved_bundle(tmp_path / "sr", history, "sr")), START + 100_000
    *_, before = answers_to(service, ("s", "B", cut), ("s", "NEW", cut + 1), ("t", "B", cut + MINUTE - 1))
    assert (before, answers_to(service, ("u", "B", cut + MINUTE))) == ([], [["NEW"]])


def test_a_whole_number_is_the_id_with_those_digits(tmp_path):
    history = split_at(100, ("h", "7", 0), ("h", "8", 1), ("i", "007", 2), ("i", "9", 3), fill="none")
    service = service_of(saved_bundle(tmp_path / "sr", history, "sr"), clock="wall")
    assert answers_to(service, (1, 7), (2, "7"), (3, "007")) == [["8"], ["8"], ["9"]]


def test_stored_rules_are_defaults_that_options_change(shop, tmp_path):
    rules = Rules(k=5, gap=10 * MINUTE, tick=5000, keep=DAY, exclude="last", fill="none")
    bundle = saved_bundle(tmp_path / "pop", split_log(shop, rules), "pop")
    assert service_of(bundle, k=None).rules == rules
    changed = service_of(bundle, k=3, keep="30m").rules
    assert (changed.k, changed.keep, changed.tick, changed.exclude) == (3, 30 * MINUTE, 5000, "last")


def test_several_bundles_share_the_latest_history_and_all_are_graded(shop, split, bundle, tmp_path):
    older = saved_bundle(tmp_path / "pop", split_log(shop, Rules(), Period(cut=split.cut - DAY)), "pop")
    service, clicks = service_of(older, bundle), replayed_clicks(split)[:200]
    asked = service.click(
        [Click(*click, model=str(bundle) if at % 2 else None) for at, click in enumerate(clicks)], [0]
    )
    lists = [answer.items for answer in asked]
    assert (lists[::2], lists[1::2]) == (served_ids(split, "pop")[:200:2], served_ids(split, "stan")[1:200:2])
    assert {score.queries for score in service.scoreboard.standings().scores.values()} == {200}


def test_bundles_of_different_logs_are_refused(bundle, tmp_path):
    other = saved_bundle(tmp_path / "other", split_at(100, ("h", "A", 0), ("h", "B", 1)), "pop")
    with pytest.raises(InputError, match="other clicks"):
        service_of(bundle, other)


def test_a_published_bundle_keeps_its_sessions_whole_and_lets_new_ones_expire(tmp_path):
    clicks = [("h", "A", 0), ("h", "B", 3 * 3600), ("t", "A", 20_000), ("t", "B", 20_001)]
    split = split_log(log_of(*clicks), Rules.of("published"), Period(cut=START + 15_000_000, min_item_support=1))
    service = service_of(saved_bundle(tmp_path / "sr", split, "sr"))
    assert answers_to(service, ("s", "A", split.cut), ("later", "A", split.cut + 2 * HOUR)) == [["B"], ["B"]]
    assert service.scoreboard.standings().progress.open_sessions == 1


def test_a_years_old_history_is_not_forgotten_under_the_wall_clock(split, bundle):
    item = split.log.item_ids[0]
    (served,) = answers_to(service_of(bundle, clock="wall", keep="30d", fill="none"), ("s", item))
    assert [served] == answers_to(service_of(bundle, frozen=True, fill="none"), ("s", item, split.cut))
    assert served


def is_list(answers):
    return [answer if isinstance(answer, tuple) else True for answer in answers]


@pytest.fixture
def limited(tmp_path):
    """A service whose history has no open session, and its cut."""
    split = split_at(10_000, ("h", "A", 0), ("h", "B", 1))
    bundle = saved_bundle(tmp_path / "pop", split, "pop")
    return lambda **limits: (service_of(bundle, limits=Limits(**limits)), split.cut)


def test_past_the_session_limit_open_sessions_go_on_and_new_ones_wait_for_room(limited):
    (service, cut), full = limited(sessions=2), (503, "sessions")
    assert is_list(answers_to(service, *((session, "A", cut) for session in "abacb"))) == [True, True, True, full, True]
    assert answers_to(service, ("c", "A", cut + 2 * HOUR), ("d", "A", cut + 2 * HOUR)) == [full, full]
    service.keep_time()
    assert is_list(answers_to(service, ("c", "A", cut + 2 * HOUR))) == [True]


def test_one_endless_session_meets_the_limit_on_recent_clicks(limited):
    (service, cut), full = limited(recent_clicks=3), (503, "recent_clicks")
    assert is_list(answers_to(service, *[("bot", "A", cut)] * 4)) == [True, True, True, full]
    assert answers_to(service, ("s", "A", cut + 2 * HOUR), ("t", "A", cut + 2 * HOUR)) == [full, full]
    service.keep_time()
    assert is_list(answers_to(service, ("s", "A", cut + 2 * HOUR))) == [True]


def test_past_the_limit_on_new_items_only_unknown_ones_are_refused(limited):
    service, cut = limited(new_items=1)
    answers = answers_to(service, *(("s", item, cut) for item in ("X", "Y", "X", "A")))
    assert is_list(answers) == [True, (422, "new_items"), True, True]
    assert service.scoreboard.standings().latency_counts.sum() == 3
