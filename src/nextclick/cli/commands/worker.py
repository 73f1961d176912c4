from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nextclick.cli.kafka_options import NamedRun, Servers, connect
from nextclick.cli.options import AsJson, Device, KafkaConfig, Threads
from nextclick.cli.terminal import announce, print_json, stdout, working


def worker(
    bundles: Annotated[list[Path], Argument(metavar="BUNDLE...", help="From train, in one order for every worker.")],
    kafka: Servers,
    run: NamedRun,
    shard: Annotated[int, Option(help="Which share of the sessions it answers, from 0.")] = 0,
    workers: Annotated[int, Option(help="How many shares there are.")] = 1,
    kafka_config: KafkaConfig = None,
    threads: Threads = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Learn from a run's clicks on Kafka, and make and grade the lists of one shard. It can be killed and rerun."""
    from nextclick.streams.kafka.protocol.run_topics import RunTopics
    from nextclick.streams.kafka.protocol.shards import Shard
    from nextclick.streams.kafka.worker.worker import Worker

    own = Shard(shard, workers)
    with working(threads, device) as resources:
        answered = Worker(RunTopics(connect(kafka, kafka_config), run), bundles, own, resources, announce).run()
    if as_json:
        print_json({"run": run, "shard": shard, "workers": workers, "answered": answered})
    else:
        stdout.print(f"The run {run} has ended. This worker answered {answered:,} clicks of {own}.", soft_wrap=True)
