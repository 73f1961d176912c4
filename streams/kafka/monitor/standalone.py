"""The monitor as a role of its own, which knows nothing but the run's topics."""

from collections.abc import Callable
from pathlib import Path

from nextclick.simulator.interrupts import stop_requests
from nextclick.simulator.replaying.run import Run
from nextclick.simulator.runs.summary import Summary
from nextclick.streams.kafka.monitor.endless import EndlessMonitor
from nextclick.streams.kafka.monitor.folder import drafting
from nextclick.streams.kafka.monitor.monitor import Monitor
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from nextclick.streams.kafka.run_state import RunState, stop_requests_with_deadline
from nextclick.streams.monitoring.replay import ReplayBoard
from nextclick.streams.monitoring.server import RunServer


def follow_replay(
    topics: RunTopics,
    folder: Path,
    server: RunServer,
    progress: Callable[[str, float], None],
    announce: Callable[[str], None],
) -> Summary:
    """To its end, or until it is asked to stop."""
    header = topics.header(announce)
    vocabulary = topics.vocabulary(header)
    cards = topics.models(header, announce)
    identity = " ".join([topics.name, header.run_id.hex(), *(card.digest for card in cards)])
    with stop_requests() as stop, drafting(folder, identity) as draft:
        run = Run(header.plan, [card.name for card in cards], vocabulary, draft)
        run.fit_seconds = {card.name: card.fit_seconds for card in cards}
        run.learns = {card.name: card.learns for card in cards if card.learns is not None}
        board = ReplayBoard(run, f"Replay of {topics.clicks.name}")
        monitor = Monitor(topics, header, run, board)
        server.show_board(board)
        return monitor.watch(stop, progress)


def follow_endless_run(topics: RunTopics, state: RunState, server: RunServer, announce: Callable[[str], None]) -> None:
    """Until it is asked to stop."""
    monitor = EndlessMonitor(topics, state, None, announce)
    server.show_board(monitor.board)
    with stop_requests_with_deadline() as stop:
        monitor.watch(stop)
