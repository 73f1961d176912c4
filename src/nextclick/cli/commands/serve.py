from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from nextclick.cli.listening_options import AllowHost, Host
from nextclick.cli.options import LEARNING, LISTS, READING, SPLITTING, Device, Threads, only, with_options
from nextclick.cli.terminal import announce, print_json, working
from nextclick.errors import InputError

Bundles = Annotated[
    list[Path], Argument(metavar="BUNDLE...", help="From train. All are graded; the first answers by default.")
]
Clock = Annotated[
    Literal["wall", "event"], Option(help="wall stamps each click on arrival; event takes the time from the request.")
]
AllowOrigin = Annotated[
    list[str] | None,
    Option(metavar="ORIGIN", help="Let the web pages of this site call it, such as https://shop.example; repeatable."),
]
_LIMIT: dict[str, Any] = {"rich_help_panel": "Limits"}


@with_options(only(READING, "collapse_repeats"), only(SPLITTING, "gap"), LEARNING, LISTS)
def serve(
    bundles: Bundles,
    options: Any,
    port: Annotated[int, Option(help="0 takes any free one.")] = 8000,
    host: Host = None,
    allow_host: AllowHost = None,
    allow_origin: AllowOrigin = None,
    clock: Clock = "wall",
    threads: Threads = None,
    device: Device = "auto",
    as_json: Annotated[bool, Option("--json", help="Once ready, print the address as a JSON object.")] = False,
    max_queue: Annotated[
        int | None, Option(help="Requests waiting for the engine; by default 1,024.", **_LIMIT)
    ] = None,
    max_sessions: Annotated[int | None, Option(help="Open sessions; by default 2 million.", **_LIMIT)] = None,
    max_recent_clicks: Annotated[int | None, Option(help="Within one gap; by default 20 million.", **_LIMIT)] = None,
    max_new_items: Annotated[int | None, Option(help="Not in the history; by default 1 million.", **_LIMIT)] = None,
    max_jump: Annotated[
        str | None, Option(metavar="DURATION", help="From the event clock to a click; by default 7d.", **_LIMIT)
    ] = None,
) -> None:
    """Answer next-item queries over HTTP. The rules that a bundle was trained under are the defaults."""
    from nextclick.simulator.events.times import parse_duration
    from nextclick.simulator.interrupts import stop_requests
    from nextclick.streams.access import Access
    from nextclick.streams.http.limits import Limits
    from nextclick.streams.http.loading import load_service
    from nextclick.streams.http.server import run_server
    from nextclick.streams.listening import LOOPBACK, listen, url_of

    if max_jump is not None and clock != "event":
        raise InputError("--max-jump needs --clock event")
    host = host or LOOPBACK
    access = Access(host, allow_host or (), allow_origin or ())
    limits = Limits.of(
        queue=max_queue,
        sessions=max_sessions,
        recent_clicks=max_recent_clicks,
        new_items=max_new_items,
        jump=None if max_jump is None else parse_duration(max_jump),
    )
    with listen(host, port) as listener:
        with working(threads, device) as resources:
            service = load_service(bundles, options, clock, limits, resources)

        def report_ready() -> None:
            url = url_of(listener)
            announce(f"Serving {', '.join(service.models)} at {url}; {clock} clock, {service.rules.describe()}.")
            if as_json:
                print_json({"url": url, "models": service.models, "clock": clock, "rules": service.rules})

        with stop_requests() as stop:
            run_server(service, listener, access, stop, report_ready)
