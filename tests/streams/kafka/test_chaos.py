from benchmarks.chaos import FAULTS, play
from tests.kafka_fixtures import start_broker


def test_a_run_stays_exact_through_a_fault_of_each_kind(tmp_path):
    with start_broker() as broker:
        verdict = play(broker, tmp_path, FAULTS, seed=1, clicks=15_000, haste=0)
    assert verdict.passed, verdict
