from nextclick.cli.kafka_options import NamedRun, Servers, connect
from nextclick.cli.options import AsJson, Host, KafkaConfig, Linger, Port, RunFolder
from nextclick.cli.terminal import announce, working


def monitor(
    kafka: Servers,
    run: NamedRun,
    out: RunFolder = None,
    port: Port = 0,
    host: Host = "127.0.0.1",
    linger: Linger = "0",
    kafka_config: KafkaConfig = None,
    as_json: AsJson = False,
) -> None:
    """Add up a run's results from Kafka: /metrics, the dashboard and the run folder. It can be killed and rerun."""
    from nextclick.cli.results import end_run, show_results
    from nextclick.simulator.runs.run import new_run_folder
    from nextclick.simulator.times import parse_duration
    from nextclick.streams.kafka.monitor.standalone import monitored
    from nextclick.streams.kafka.protocol.run_topics import RunTopics

    folder, lingering = out or new_run_folder(), parse_duration(linger)
    topics = RunTopics(connect(kafka, kafka_config), run)
    with working() as resources, monitored(topics, folder, host, port or 0, resources.progress, announce) as summary:
        show_results(summary, folder, as_json)
        end_run(summary, lingering)
