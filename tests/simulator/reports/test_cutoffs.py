import pytest

import nextclick
from nextclick.errors import InputError
from nextclick.simulator.scoring.metrics import ACCURACY


@pytest.fixture(scope="module")
def replayed(shop):
    return nextclick.replay(shop, ["pop", "sr"])


def test_a_shorter_cutoff_equals_a_replay_with_that_k(shop, replayed, tmp_path):
    report = nextclick.report(replayed, at="10, 5", out=tmp_path / "report.md")
    short = nextclick.replay(shop, ["pop", "sr"], k=5).summary
    for row in report.table.filter(group="all").to_dicts():
        model = short.models[row["model"]]
        for metric in ACCURACY:
            assert row[f"{metric}@5"] == pytest.approx(getattr(model, metric))
            assert (row[f"{metric}@5_low"], row[f"{metric}@5_high"]) == pytest.approx(model.intervals[metric])
    assert f"**{short.models['sr'].hr:.4f}**" in (tmp_path / "report.md").read_text().partition("The top 5 ")[2]


@pytest.mark.parametrize(("at", "message"), [("50", "has k = 20"), ("5;10", "such as 5,10"), ([0], "such as 5,10")])
def test_a_cutoff_that_the_lists_do_not_have_is_refused(replayed, at, message):
    with pytest.raises(InputError, match=message):
        nextclick.report(replayed, at=at)
