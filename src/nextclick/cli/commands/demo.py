from nextclick.cli.options import AsJson, Host, Linger, Port, RunFolder, Speed, Threads
from nextclick.cli.terminal import announce, typed_command, working

MODELS = ["pop", "sr", "vsknn", "stan", "gru4rec:epochs=3"]


def demo(
    out: RunFolder = None,
    speed: Speed = "4000x",
    port: Port = 0,
    host: Host = "127.0.0.1",
    linger: Linger = "5s",
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Replay a day of a synthetic shop with the live dashboard. Nothing is downloaded."""
    from nextclick.cli.results import end_run, show_results
    from nextclick.simulator.logs.synthetic import synthetic_shop
    from nextclick.simulator.runs.run import new_run_folder
    from nextclick.simulator.times import parse_duration
    from nextclick.streams.launch import Launch, replayed

    folder, lingering = out or new_run_folder(), parse_duration(linger)
    launch = Launch(out=folder, speed=speed, port=port, host=host, command=typed_command())
    with working(threads) as resources, replayed(synthetic_shop(), MODELS, {}, launch, resources, announce) as summary:
        show_results(summary, folder, as_json)
        end_run(summary, lingering)
