from threading import Event
from types import SimpleNamespace

import pytest
from kafka import TopicPartition

from nextclick.errors import InputError
from nextclick.simulator.models.named import name_models
from nextclick.simulator.replaying.embedded import open_run
from nextclick.streams.kafka.monitor.monitor import Monitor
from nextclick.streams.monitoring.metrics import exposition
from nextclick.streams.monitoring.replay import ReplayBoard
from tests.streams.kafka.roles import produce, watch, work, write
from tests.streams.support import ONE_THREAD


def monitor_of(topics, split, observe):
    run = open_run(split, name_models(["stan"]))
    board = ReplayBoard(run)
    run.observers.append(SimpleNamespace(observe=lambda step, latencies: observe(board)))
    return Monitor(topics, topics.header(), run, board), board


def test_metrics_are_withheld_until_the_old_results_are_read_and_a_second_copy_adds_nothing(topics, split, bundles):
    produce(topics, split)
    answered = [work(topics, bundles, *shard) for shard in [(0, 2), (0, 1), (1, 2)]]
    withheld = []
    monitor, board = monitor_of(topics, split, lambda board: withheld.append(board.is_catching_up))
    summary = monitor.watch(Event(), ONE_THREAD.progress)
    assert sum(answered) > split.size == summary.models["stan"].queries
    assert (set(withheld), board.is_catching_up) == ({True}, False)


def test_a_missing_shard_is_named_and_the_run_is_partial(topics, split, bundles):
    produce(topics, split)
    answered = work(topics, bundles, 0, 2)
    stop = Event()
    monitor, board = monitor_of(topics, split, lambda board: None)

    def progress(stage, fraction):
        if not board.is_catching_up:
            stop.set()

    summary = monitor.watch(stop, progress)
    assert (summary.partial, summary.notes[-1]) == (True, "Unfinished: shard 1 of 2.")
    assert summary.graded < summary.replayed_clicks == answered < split.size
    assert summary.end > summary.cut
    assert {
        'nextclick_shard_up{shard="0"} 1.0',
        'nextclick_shard_up{shard="1"} 0.0',
        f'nextclick_shard_behind_clicks{{shard="1"}} {split.size}.0',
        "nextclick_run_complete 0.0",
    } <= set(exposition(board).decode().splitlines())


def test_a_foreign_result_stops_the_monitor(topics, split, bundles, tmp_path):
    produce(topics, split)
    work(topics, bundles, 0, 2)
    write(topics.results, b"hello")
    with pytest.raises(InputError, match="not written by nextclick"):
        watch(topics, split, ["stan"], tmp_path)


def test_results_lost_to_retention_stop_the_monitor(topics, split, bundles, tmp_path):
    produce(topics, split)
    work(topics, bundles)
    with topics.connection.admin() as admin:
        admin.delete_records({TopicPartition(topics.results.name, 0): 1})
    with pytest.raises(InputError, match="retention"):
        watch(topics, split, ["stan"], tmp_path)
