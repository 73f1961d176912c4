from nextclick.cli.kafka_options import NamedRun, Servers, connect
from nextclick.cli.listening_options import AllowHost, Host, Linger, Port
from nextclick.cli.options import AsJson, KafkaConfig, RunFolder
from nextclick.cli.terminal import announce, working


def monitor(
    kafka: Servers,
    run: NamedRun,
    out: RunFolder = None,
    port: Port = 0,
    host: Host = None,
    allow_host: AllowHost = None,
    linger: Linger = None,
    kafka_config: KafkaConfig = None,
    as_json: AsJson = False,
) -> None:
    """Add up a run's results from Kafka: /metrics, the dashboard and the run folder. It can be killed and rerun."""
    from nextclick.cli.results import end_run, show_results
    from nextclick.simulator.events.times import parse_duration
    from nextclick.simulator.replaying.run import new_run_folder
    from nextclick.streams.kafka.monitor.standalone import monitored
    from nextclick.streams.kafka.protocol.run_topics import RunTopics
    from nextclick.streams.listening import LOOPBACK

    folder = out or new_run_folder()
    lingering = parse_duration(linger or "0")
    topics = RunTopics(connect(kafka, kafka_config), run)
    with (
        working() as resources,
        monitored(
            topics, folder, host or LOOPBACK, port or 0, allow_host or (), resources.progress, announce
        ) as summary,
    ):
        show_results(summary, folder, as_json)
        end_run(summary, lingering)
