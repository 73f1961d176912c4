import pytest

from nextclick.errors import InputError
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Period, split_log
from tests.support import START, log_of

PUBLISHED = Rules.of("published")


def parts(split):
    clicks = [f"{session}{item}" for session, item, _ in split.log.to_frame().rows()]
    return " ".join(clicks[: split.first_seq]), " ".join(clicks[split.first_seq :])


def test_the_cut_is_replayed_and_until_is_not():
    log = log_of((1, "A", 0), (1, "B", 10), (1, "C", 15), (1, "D", 20))
    assert parts(split_log(log, Rules(), Period(cut=START + 10_000, until=START + 20_000))) == ("1A", "1B 1C")


def test_live_test_file_is_merged_by_time_and_cuts_at_its_first_click():
    train, test = log_of((1, "A", 0), (1, "B", 30)), log_of((2, "A", 20), (2, "C", 40))
    assert parts(split_log(train, Rules(), test=test)) == ("1A", "2A 1B 2C")


def test_published_test_file_keeps_the_files_apart_and_drops_unseen_items():
    train = log_of((1, "A", 0), (1, "B", 30))
    test = log_of((2, "A", 20), (2, "X", 21), (2, "B", 40), (3, "A", 41), (3, "X", 42))
    assert parts(split_log(train, PUBLISHED, test=test)) == ("1A 1B", "2A 2B")


def test_published_filters_apply_in_order_and_sessions_go_whole_by_their_end():
    log = log_of(
        *[(1, "A", 0), (1, "B", 1)],
        *[(2, "R", 2)],  # dropped first, so that it lends R no support
        *[(3, "R", 3), (3, "A", 4)],  # left with one click once R is gone
        *[(4, "A", 5), (4, "N", 6), (4, "B", 20)],
        *[(5, "N", 21), (5, "A", 22)],  # N is not in training
    )
    assert parts(split_log(log, PUBLISHED, Period(cut=START + 10_000, min_item_support=2))) == ("1A 1B", "4A 4B")


def test_zero_test_days_makes_the_whole_log_history():
    assert parts(split_log(log_of((1, "A", 0), (1, "B", 1)), Rules(), Period(test_days=0))) == ("1A 1B", "")


@pytest.mark.parametrize(
    ("period", "message"),
    [
        (Period(cut=START), "no history"),
        (Period(), "no history"),
        (Period(cut=START + 99_000), "test period is empty"),
        (Period(cut=START + 2000), "nothing to grade"),
        (Period(until=START), "no clicks before --until"),
        (Period(cut=START + 1000, test_days=2), "only one of"),
    ],
)
def test_an_unusable_period_names_its_cause(period, message):
    with pytest.raises(InputError, match=message):
        split_log(log_of((1, "A", 0), (1, "B", 1), (1, "C", 2)), Rules(), period).require_test_clicks()


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"k": 0}, "-k is from"),
        ({"tick": 0}, "longer than zero"),
        ({"keep": 1000}, "at least --gap"),
        ({"exclude": "all"}, "--exclude is one of"),
        ({"protocol": "published", "tick": 1000}, "does not apply"),
    ],
)
def test_impossible_rules_are_refused(choices, message):
    with pytest.raises(InputError, match=message):
        Rules.of(**choices)
