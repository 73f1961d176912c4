import json

import pytest

from nextclick.jobs.inspect import SessionLengths, inspect_log
from tests.simulator.reading.samples import NOON, REES46
from tests.support import log_of, nextclick

LATER = 2 * 86_400
LOG = log_of((1, "A", 0), (1, "A", 0), (2, "B", 0.5), (1, "B", 30), (1, "B", LATER), (1, "C", LATER + 9))


def test_the_figures_are_those_counted_on_paper():
    found = inspect_log(LOG, {})
    assert (found.clicks, found.sessions, found.visitors, found.items) == (6, 3, 2, 3)
    assert (found.start, found.end) == ("2014-05-13T16:53:20Z", "2014-05-15T16:53:29Z")
    assert found.session_lengths == SessionLengths(mean=2, median=2, p99=3, longest=3, one_click_share=1 / 3)
    assert (found.repeat_share, found.tied_time_share) == (1 / 3, 1 / 3)
    assert (found.peak_clicks_per_second, found.peak_clicks_per_minute) == (3, 4)
    assert found.clicks_per_day == {"2014-05-13": 4, "2014-05-14": 0, "2014-05-15": 2}
    assert found.cut == "2014-05-14T16:53:29Z"
    assert (found.history_clicks, found.replayed_clicks, found.new_item_share) == (4, 2, 0.5)


def test_the_gap_and_test_days_are_obeyed():
    found = inspect_log(LOG, {"gap": "3d", "test_days": 0.5})
    assert (found.sessions, found.cut) == (2, "2014-05-15T04:53:29Z")


@pytest.fixture
def marked_up(tmp_path):
    path = tmp_path / "clicks.csv"
    path.write_text(f"session,[red]sku,time,event\n1,A,{NOON},view\n1,A,{NOON},[b]buy\x1b[2J\n")
    return path


def test_the_command_prints_one_json_object(shop, shop_csv):
    found = json.loads(nextclick("inspect", shop_csv, "--json").stdout)
    assert (found["clicks"], found["sessions"], found["items"]) == (6000, len(shop.session_ids), len(shop.item_ids))
    assert found["reading"]["time_format"] == "milliseconds since 1970"


def test_the_command_shows_a_logs_own_words_as_text(marked_up):
    shown = nextclick("inspect", marked_up, "--item-col", "[red]sku").stdout
    assert "item = '[red]sku'" in shown
    assert r"1 '[b]buy\x1b[2J'" in shown
    assert "too short for this cut" in shown


def test_the_command_refuses_in_one_line(marked_up):
    result = nextclick("inspect", marked_up)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "pass --item-col" in result.stderr


def test_repeats_are_collapsed_in_a_log_that_has_been_read():
    assert inspect_log(LOG, {"collapse_repeats": True}).clicks == 5


def test_outcomes_and_visitors_are_shown(tmp_path):
    (tmp_path / "log.csv").write_text(REES46)
    lines = [" ".join(line.split()) for line in nextclick("inspect", tmp_path / "log.csv").stdout.splitlines()]
    assert {"Outcomes 1 cart and 1 purchase", "Visitors 1", "Sessions 2, from 1 ids cut at pauses over 1h"} <= set(
        lines
    )
