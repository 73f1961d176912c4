import errno
import json

import pytest

from nextclick.errors import InputError
from nextclick.jobs.train import train_bundle
from nextclick.simulator.events.times import format_time
from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.models.named import name_models
from nextclick.simulator.replaying.embedded import evaluate
from nextclick.simulator.replaying.options import load_split
from nextclick.streams.load.options import Load, Target
from nextclick.streams.load.results import report
from nextclick.streams.load.results.responses import Responses
from nextclick.streams.load.results.wording import figures, headline
from nextclick.streams.load.stress import stress_test
from nextclick.streams.load.targets.service import UsersService
from tests.streams.load.services import CUT, PATIENT, QUERY, second_is_right, service, stress_url, unique_walks
from tests.streams.support import ONE_THREAD
from tests.support import log_of, nextclick


def assert_scores_as_a_replay(log, target, options, replay_options=None):
    result = stress_test(log, target, Load(speed=100_000, **PATIENT), (), options, ONE_THREAD)
    replayed = evaluate(load_split(log, replay_options or options), name_models(["stan"]), ONE_THREAD).models["stan"]
    assert (result.requests, result.graded, result.errors) == (replayed.queries, replayed.predictions, 0)
    assert (result.hr, result.mrr) == pytest.approx((replayed.hr, replayed.mrr))


@pytest.mark.parametrize("options", [{"frozen": True, "gap": "2d", "k": 5}, {"protocol": "published"}])
def test_our_server_scores_a_frozen_model_as_a_replay_does(shop, options):
    assert_scores_as_a_replay(shop, Target(model="stan"), options)


def test_a_bundles_rules_are_the_defaults(shop, tmp_path):
    rules = {"k": 3, "exclude": "seen", "collapse_repeats": True, "frozen": True, "gap": "2d"}
    train_bundle(shop, "stan", tmp_path / "stan", rules)
    assert_scores_as_a_replay(shop, Target(model=tmp_path / "stan"), {}, replay_options=rules)


def test_the_pipeline_scores_a_learning_model_as_a_replay_does(shop, kafka_broker):
    assert_scores_as_a_replay(shop, Target(model="stan", kafka=kafka_broker), {})


def test_a_model_learns_during_a_run_that_is_shorter_than_a_tick():
    """Nothing in the history follows a test item, so only what is learned during the run can be a hit."""
    past = [("past", "A", 0), ("past", "B", 1)]
    clicks = [(n, item, 4000 + 2 * n + at) for n in range(300) for at, item in enumerate("XY")]
    options = {"cut": format_time(CUT), "fill": "none"}
    load = Load(rate=200, duration="2s", **PATIENT)
    result = stress_test(log_of(*past, *clicks), Target(model="sr"), load, (), options, ONE_THREAD)
    hit_rates = [window.hr for window in result.windows if window.graded]
    assert (hit_rates[0], hit_rates[-1], result.ticks) == (0, 1, 1)
    assert figures(result)["Learning"].startswith("1 tick of 1m")


@pytest.mark.parametrize(
    ("capacity", "line"),
    [
        (1000, "The highest rate that met the requirements is 9"),
        (160, "The highest rate that met the requirements is 158 "),
        (120, "FAILED: throughput>150 is not met at 11"),
    ],
)
def test_a_search_with_a_floor_on_throughput_finds_the_ceiling_and_holds_it_to_the_floor(monkeypatch, capacity, line):
    def run(self, workload, resources):
        responses = Responses(workload.size)
        responses.latencies[:] = 0.001 if workload.size / workload.seconds <= capacity else 1
        return responses

    monkeypatch.setattr(UsersService, "run", run)
    with service(second_is_right) as url:
        result = stress_url(url + QUERY, ["throughput>150"], find_max=True, rate=None, duration="1s", deadline="100ms")
    assert headline(result).startswith(line)
    assert (result.verdict, result.max_rate is None) == (("failed", True) if capacity < 150 else ("passed", False))


def test_a_pipeline_that_cannot_work_is_refused_before_fitting(shop, kafka_broker):
    resources = Resources(progress=lambda stage, fraction: "Fitting" in stage and pytest.fail(stage))
    with pytest.raises(InputError, match="only 1 broker"):
        stress_test(shop, Target(model="pop", kafka=kafka_broker, replication_factor=3), Load(), resources=resources)


def test_a_search_on_kafka_fits_once_and_gives_each_trial_new_topics(shop, kafka_broker):
    stages, said = [], []
    resources = Resources(1, progress=lambda *stage: stages.append(stage))
    target, load = Target(model="pop", kafka=kafka_broker), Load(find_max=True, rate=2, duration="1s", **PATIENT)
    result = stress_test(shop, target, load, ["hr>100%"], {}, resources, announce=said.append)
    assert ([trial.errors for trial in result.trials], stages.count(("Fitting pop", 1))) == ([0, 0], 1)
    assert len({line for line in said if "topics" in line}) == 2


@pytest.mark.parametrize(
    ("target", "load", "cause"),
    [
        ({}, {}, "either -m"),
        ({"model": "pop", "url": "http://127.0.0.1:1/{item}"}, {}, "either -m"),
        ({"model": "pop", "body": "{item}"}, {}, "--body needs --url"),
        ({"model": "pop", "workers": 2}, {}, "--workers needs --kafka"),
        ({"model": "pop"}, {"rate": 10, "traffic": "2x"}, "--rate and --traffic do not go together"),
        ({"model": "pop"}, {"ramp_to": 10, "find_max": True}, "do not go together"),
        ({"model": "pop", "kafka": "local"}, {"connections": 8}, "--connections does not go with --kafka"),
        ({"model": "pop"}, {"rate": 0}, "--rate is from"),
        ({"model": "pop"}, {"rate": float("nan")}, "--rate is from"),
        ({"model": "pop"}, {"speed": "max"}, "--speed is from"),
        ({"model": "pop"}, {"duration": "0"}, "--duration"),
        ({"model": "pop"}, {"deadline": "6s"}, "at most --timeout"),
    ],
)
def test_options_that_make_no_sense_are_refused_before_the_log_is_read(target, load, cause):
    with pytest.raises(InputError, match=cause):
        stress_test("missing.csv", Target(**target), Load(**load))


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="already holds"):
        stress_url("http://127.0.0.1:1" + QUERY, out=tmp_path)


def test_a_full_disk_keeps_the_figures_and_leaves_nothing_in_the_way_of_a_retry(tmp_path, monkeypatch):
    def no_space(path, document):
        raise OSError(errno.ENOSPC, "No space left on device")

    with service(second_is_right) as url:
        with monkeypatch.context() as patch:
            patch.setattr(report, "write_json", no_space)
            with pytest.raises(report.UnsavedStressError, match=r"stress\.json: No space") as failure:
                stress_url(url + QUERY, out=tmp_path)
        assert (failure.value.result.hr, list(tmp_path.iterdir())) == (1, [])
        stress_url(url + QUERY, out=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report.html", "stress.json"]


def test_the_report_keeps_users_text_as_text_and_their_keys_out(tmp_path):
    with service(second_is_right) as url:
        target = {"header": ["Authorization: hunter2"]}
        stress_url(url + "/<i>x" + QUERY + "&key=hunter2", target=target, out=tmp_path)
    page, stored = (tmp_path / "report.html").read_text(), (tmp_path / "stress.json").read_text()
    assert ("&lt;i&gt;x" in page, "<i>x" in page, "hunter2" in page + stored) == (True, False, False)


@pytest.fixture
def run_command(tmp_path):
    unique_walks().to_frame().write_csv(tmp_path / "clicks.csv")
    with service(second_is_right) as url:
        common = ["clicks.csv", f"--cut={format_time(CUT)}", f"--url={url}{QUERY}", "--duration=200ms"]
        yield lambda *options, timeout="60s": nextclick("stress", *common, *options, "--timeout", timeout, cwd=tmp_path)


def test_met_requirements_exit_with_0_and_json_is_the_stored_result(run_command, tmp_path):
    finished = run_command("--deadline=60s", "--require=hr>0.9", "--json", "--out=result")
    assert finished.returncode == 0, finished.stderr
    assert json.loads(finished.stdout) == json.loads((tmp_path / "result" / "stress.json").read_text())


def test_the_page_names_the_log_and_the_command_but_no_key(run_command, tmp_path):
    run_command("--deadline=60s", "--header", "Authorization: hunter2", "--out=result")
    page, stored = ((tmp_path / "result" / name).read_text() for name in ("report.html", "stress.json"))
    assert f"clicks.csv, cut at {format_time(CUT)}" in page
    assert "nextclick stress clicks.csv" in page
    assert "its first 20 items count" in page
    assert "hunter2" not in page + stored


def test_a_failed_requirement_exits_with_1_and_is_named(run_command):
    finished = run_command("--deadline=60s", "--require=hr>0.9", "--require=mrr>0.9")
    assert (finished.returncode, "FAILED: mrr>0.9\n" in finished.stdout) == (1, True)


def test_options_for_a_model_are_refused_with_a_service(run_command):
    finished = run_command("--threads=2")
    assert (finished.returncode, "need -m" in finished.stderr) == (2, True)


def test_a_misspelt_metric_exits_with_2(run_command):
    finished = run_command("--require=p99x<50ms")
    assert (finished.returncode, finished.stdout, finished.stderr.count("\n")) == (2, "", 1)


def test_a_generator_that_cannot_keep_up_exits_with_3(run_command):
    finished = run_command("--rate=1000000", "--deadline=1ms", "--connections=8", "--require=p99<1ms", timeout="3s")
    assert (finished.returncode, "generator fell behind" in finished.stdout) == (3, True), finished.stderr
