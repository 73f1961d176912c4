from nextclick.cli.listening_options import AllowHost, Host, Linger, Port
from nextclick.cli.options import AsJson, RunFolder, Speed, Threads
from nextclick.cli.terminal import announce, typed_command, working

MODELS = ["pop", "sr", "vsknn", "stan", "gru4rec:epochs=3"]


def demo(
    out: RunFolder = None,
    speed: Speed = "4000x",
    port: Port = 0,
    host: Host = None,
    allow_host: AllowHost = None,
    linger: Linger = "5s",
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Replay a day of a synthetic shop with the live dashboard. Nothing is downloaded."""
    from nextclick.cli.results import end_run, show_results
    from nextclick.jobs.replay import Launch, replayed
    from nextclick.simulator.events.synthetic import synthetic_shop
    from nextclick.simulator.events.times import parse_duration
    from nextclick.simulator.replaying.run import new_run_folder

    folder = out or new_run_folder()
    lingering = parse_duration(linger or "0")
    launch = Launch(out=folder, speed=speed, port=port, host=host, allow_host=allow_host or (), command=typed_command())
    with working(threads) as resources, replayed(synthetic_shop(), MODELS, {}, launch, resources, announce) as summary:
        show_results(summary, folder, as_json)
        end_run(summary, lingering)
