"""The monitor as a role of its own, which knows nothing but the run's topics."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from nextclick.simulator.interrupts import stop_requests
from nextclick.simulator.replaying.run import Run
from nextclick.simulator.runs.summary import Summary
from nextclick.streams.kafka.monitor.folder import drafting, require_claimable
from nextclick.streams.kafka.monitor.monitor import Monitor
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from nextclick.streams.monitoring.replay import ReplayBoard
from nextclick.streams.monitoring.server import RunServer


@contextmanager
def monitored(
    topics: RunTopics,
    folder: Path,
    host: str,
    port: int,
    allow_host: Sequence[str],
    progress: Callable[[str, float], None],
    announce: Callable[[str], None],
) -> Iterator[Summary]:
    """Follows a run to its end and gives its summary. Its page and metrics are served until the block ends."""
    require_claimable(folder)
    with RunServer(host, port, allow_host) as server:
        announce(server.describe())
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
            summary = monitor.watch(stop, progress)
        yield summary
