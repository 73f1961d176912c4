import json
import shutil
import signal
from pathlib import Path
from statistics import fmean, stdev

import pytest

import nextclick
from nextclick.errors import InputError, ModelError
from nextclick.simulator.events.times import DAY, format_time, parse_time
from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.models.named import name_models
from nextclick.simulator.replaying.embedded import evaluate
from nextclick.simulator.replaying.options import load_split
from nextclick.simulator.scoring.metrics import EVERY_METRIC
from tests import support
from tests.simulator.hostile_ids import SCRIPT
from tests.simulator.reports.browser import chromium, overflows, watched
from tests.simulator.reports.tex import compiled_text

ODD = "Наша_50% 模型 #1"
STUDY = f"""
log = "clicks.csv"
folds = 5
seeds = 3
cutoffs = [5, 10, 20]
baseline = "{SCRIPT}"

[models]
"{ODD}" = "sr"
"{SCRIPT}" = "pop"
Lottery = "lottery:Lottery"

[options]
test-days = 0.5
exclude = "seen"
"""


@pytest.fixture(scope="module")
def home(home_for, tmp_path_factory):
    home = home_for(tmp_path_factory.mktemp("study"), "lottery")
    (home / "study.toml").write_text(STUDY)
    return home


@pytest.fixture(scope="module")
def printed(home):
    """The command is run from another folder, in two processes."""
    done = support.nextclick("experiment", home / "study.toml", "--out", home / "out", "--jobs", 2, "--json")
    assert done.returncode == 0, done.stderr
    assert "A process" not in done.stderr
    return json.loads(done.stdout)


def test_every_cell_equals_that_of_separate_replays(printed, home, monkeypatch):
    monkeypatch.syspath_prepend(home)
    last_cut = parse_time(nextclick.inspect(home / "clicks.csv", test_days=0.5).summary.cut)
    cuts = [format_time(last_cut - back * DAY // 2) for back in (4, 3, 2, 1, 0)]
    models = {ODD: ["sr"], SCRIPT: ["pop"], "Lottery": [f"lottery:Lottery:seed={seed}" for seed in range(3)]}
    for k in (5, 10, 20):
        replays = [
            evaluate(
                load_split(home / "clicks.csv", {"cut": cut, "until": until, "k": k, "exclude": "seen"}),
                name_models([model for seeds in models.values() for model in seeds]),
                Resources(threads=1),
            )
            for cut, until in zip(cuts, [*cuts[1:], None], strict=True)
        ]
        for label, seeds in models.items():
            for metric in EVERY_METRIC:
                values = [getattr(replay.models[model], metric) for replay in replays for model in seeds]
                cell = printed["models"][label][f"{metric}@{k}"]
                assert (cell["mean"], cell["sd"]) == pytest.approx((fmean(values), stdev(values)), abs=1e-12)
                assert cell["runs"] == len(values)


def test_a_better_model_is_marked_after_correction(printed):
    difference = printed["models"][ODD]["mrr@20"]["difference"]
    assert printed["comparisons"] == 2 * 9
    assert 0 < difference["low"] < difference["value"] < difference["high"]
    assert difference["p"] < difference["corrected_p"] < 0.05
    assert difference["significant"]
    assert printed["models"][SCRIPT]["mrr@20"]["difference"] is None


def test_the_folder_has_what_repeats_it(printed, home):
    plan = json.loads((home / "out" / "plan.json").read_text())
    assert (home / "out" / "study.toml").read_text() == STUDY
    assert json.loads((home / "out" / "experiment.json").read_text()) == printed
    assert plan["format_version"] == printed["format_version"] == 1
    assert "steps" in plan["models"][ODD]["spec"]["parameters"]
    assert list(plan["models"]["Lottery"]["source_digests"]) == ["lottery.py", "lottery_draws.py"]
    assert plan["folds"][-1]["log_digest"] == nextclick.replay(home / "clicks.csv", "pop").summary.log_digest


def test_the_latex_compiles_to_one_table_with_every_cell(printed, home, tmp_path):
    source = shutil.copy(home / "out" / "experiment.tex", tmp_path / "experiment.tex")
    text = compiled_text(source, "tab:experiment-results")
    for figures in printed["models"].values():
        assert all(f"{cell['mean']:.4f}" in text for key, cell in figures.items() if key.startswith(("hr", "mrr")))
    assert "[U+6A21][U+578B] #1" in text
    assert source.read_text().count(r"\begin{tabular}") == 1
    assert rf"\textbf{{$\uparrow${printed['models'][ODD]['mrr@20']['mean']:.4f}}}" in source.read_text()


def test_the_page_draws_its_charts_and_fits_a_phone(printed, home):
    url = (home / "out" / "experiment.html").as_uri()
    with chromium() as browser, watched(browser, url, viewport={"width": 390, "height": 800}) as page:
        page.wait_for_function("() => [...document.querySelectorAll('figure')].every(f => f.querySelector('.point'))")
        assert page.locator("figure").count() == 7
        assert f"Ahead of {SCRIPT} on MRR@20: {ODD}." in page.inner_text("body")
        assert not overflows(page)


def test_a_finished_experiment_is_shown_again_and_never_replaced(printed, home):
    written = {path: path.stat().st_mtime_ns for path in (home / "out").rglob("*.*")}
    again = nextclick.experiment(home / "study.toml", out=home / "out")
    assert again.summary.models[ODD]["hr@10"].mean == printed["models"][ODD]["hr@10"]["mean"]
    (home / "other.toml").write_text(STUDY.replace('"sr"', '"sr:steps=2"'))
    with pytest.raises(InputError, match="holds an experiment with other models or seeds"):
        nextclick.experiment(home / "other.toml", out=home / "out")
    assert {path: path.stat().st_mtime_ns for path in (home / "out").rglob("*.*")} == written


@pytest.fixture
def small(home_for, tmp_path, monkeypatch, request):
    """A study as a dict, in the current folder. Its plug-in has a name that no other test has imported."""
    name = f"lottery{abs(hash(request.node.name))}"
    monkeypatch.chdir(home_for(tmp_path, name))
    monkeypatch.syspath_prepend(tmp_path)
    return {"log": "clicks.csv", "folds": 2, "seeds": 2, "models": {"Pop": "pop", "Ours": f"{name}:Lottery"}}


def test_it_goes_on_where_an_interrupt_stopped_it(small, tmp_path):
    (tmp_path / "seed1").write_text("SIGINT")
    with pytest.raises(KeyboardInterrupt):
        nextclick.experiment(small, out="out", jobs=1)
    first, second = sorted((tmp_path / "out" / "runs").glob("*.json"))
    made_at = first.stat().st_mtime_ns
    second.with_suffix(".parquet").write_text("damaged")
    resumed = nextclick.experiment(small, out="out", jobs=1)
    assert first.stat().st_mtime_ns == made_at
    assert resumed.table.equals(nextclick.experiment(small, jobs=1).table)


def test_runs_of_changed_code_or_data_are_not_mixed_with_new_ones(small, week, tmp_path):
    (tmp_path / "seed1").write_text("raise")
    with pytest.raises(ModelError, match="no luck"):
        nextclick.experiment(small, out="out", jobs=1)
    week.to_frame()[1:].write_csv("clicks.csv")
    with pytest.raises(InputError, match="other data"):
        nextclick.experiment(small, out="out", jobs=1)
    week.to_frame().write_csv("clicks.csv")
    helper = next(tmp_path.glob("*_draws.py"))
    helper.write_text(helper.read_text() + "# changed\n")
    with pytest.raises(InputError, match="other source code for Ours"):
        nextclick.experiment(small, out="out", jobs=1)


def test_the_runs_of_a_killed_process_are_made_alone(small, tmp_path, caplog):
    (tmp_path / "seed1").write_text("SIGKILL")
    with caplog.at_level("INFO", "nextclick"):
        result = nextclick.experiment(small | {"folds": 1}, jobs=2)
    assert f"killed by signal {signal.SIGKILL:d}" in caplog.text
    assert result.summary.models["Ours"]["hr@20"].runs == 2
    assert "no difference is tested" in repr(result)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cutofs": [5]}, "no key 'cutofs'; did you mean 'cutoffs'"),
        ({"options": {"test-day": 1}}, "no option 'test-day'; did you mean 'test-days'"),
        ({"baseline": "pop"}, "no model 'pop'; did you mean 'Pop'"),
        ({"metrics": ["ndgc"]}, "did you mean 'ndcg'"),
        ({"folds": 0}, "folds: Expected int >= 1"),
        ({"folds": 30}, "30 folds of 1d leave no history"),
        ({"options": {"k": "ten"}}, "the option k is a whole number, not 'ten'"),
        ({"options": {"exclude": "all"}}, "is one of none, last, seen"),
        ({"options": {"seeds": 2}}, r"seeds is under \[options\]"),
        ({"options": {"port": 80}}, "port is for a single replay"),
        ({"options": {"test": "clicks.csv"}}, "a test file is one fold"),
        ({"cutoffs": [20], "options": {"k": 10}}, "cannot be graded at a cutoff of 20"),
        ({"models": {"Ours": "stan:kk=1"}}, "no parameter 'kk'"),
    ],
)
def test_a_bad_study_is_refused_before_anything_is_written(small, change, message):
    with pytest.raises(InputError, match=message):
        nextclick.experiment(small | change, out="out")
    assert not Path("out").exists()
