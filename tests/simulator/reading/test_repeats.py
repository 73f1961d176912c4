from nextclick.simulator.events.times import HOUR
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.reader import read_log
from nextclick.simulator.replaying.options import load_split
from tests.simulator.reading.samples import items
from tests.support import log_of


def collapsed(*clicks, gap=HOUR):
    return read_log(log_of(*clicks).to_frame(), ReadOptions(collapse_repeats=True), gap=gap)


def test_only_a_sessions_immediate_repeats_are_dropped():
    log = collapsed((1, "A", 0), (2, "A", 1), (1, "A", 2), (1, "A", 3), (1, "B", 4), (1, "A", 5))
    assert log.digest == log_of((1, "A", 0), (2, "A", 1), (1, "B", 4), (1, "A", 5)).digest
    assert log.notes == ("Collapsed 2 repeats of the previous click.",)


def test_a_repeat_after_the_gap_starts_a_session_and_stays():
    clicks = (1, "A", 0), (1, "A", 3600), (1, "A", 7201)
    assert items(collapsed(*clicks)) == ["A", "A"]
    assert items(collapsed(*clicks, gap=None)) == ["A"]


def test_a_bot_session_is_read_whole():
    assert len(collapsed(*(("bot", click // 2 % 5, click) for click in range(50_000)))) == 25_000


def test_a_log_that_has_been_read_is_collapsed_too():
    log = log_of((1, "A", 0), (1, "A", 1), (1, "B", 2))
    assert items(read_log(log, ReadOptions(collapse_repeats=True))) == ["A", "B"]


def test_a_test_file_cannot_repeat_the_last_click_of_the_log():
    history, test = log_of((1, "A", 0), (1, "B", 1)), log_of((2, "B", 2), (1, "B", 3), (1, "C", 4))
    split = load_split(history.to_frame(), {"test": test.to_frame(), "collapse_repeats": True})
    assert items(split.log) == ["A", "B", "B", "C"]
