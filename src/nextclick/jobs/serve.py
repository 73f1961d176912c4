"""The `serve` job."""

from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from nextclick.errors import InputError
from nextclick.jobs.caller import Caller
from nextclick.options.declaration import only, with_defaults
from nextclick.options.log import Options
from nextclick.options.serve import ServeOptions
from nextclick.simulator.events.item_table import ItemTableCard
from nextclick.simulator.events.times import parse_duration
from nextclick.simulator.interrupts import stop_requests
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.replaying.items import NO_TABLE
from nextclick.streams.access import Access
from nextclick.streams.http.item_file import ItemFileWatcher
from nextclick.streams.http.limits import Limits
from nextclick.streams.http.loading import load_service
from nextclick.streams.http.server import run_server
from nextclick.streams.listening import LOOPBACK, listen, url_of


class Serving(msgspec.Struct, frozen=True):
    """A server that is ready for requests."""

    url: str
    models: Sequence[str]
    clock: str
    rules: Rules
    item_table: ItemTableCard | None


def serve_bundles(
    bundles: Sequence[Path], options: ServeOptions, caller: Caller, on_ready: Callable[[Serving], None]
) -> None:
    """Answers requests until it is asked to stop."""
    options = with_defaults(ServeOptions, options)
    limits = _limits_of(options)
    host = options["host"] or LOOPBACK
    access = Access(host, options["allow_host"], options["allow_origin"])
    with listen(host, options["port"]) as listener:
        item_file = None if options["items"] in (None, NO_TABLE) else ItemFileWatcher(options["items"], caller.announce)
        service = load_service(bundles, only(Options, options), options["clock"], limits, caller.resources(options))
        table = service.item_table
        for note in table.notes if table else ():
            caller.announce(note)
        serving = Serving(
            url_of(listener), service.models, options["clock"], service.rules, table.card if table else None
        )
        with stop_requests() as stop:
            run_server(service, listener, access, stop, lambda: on_ready(serving), item_file)


def _limits_of(options: ServeOptions) -> Limits:
    jump = options["max_jump"]
    if jump is not None and options["clock"] != "event":
        raise InputError("--max-jump needs --clock event")
    return Limits.of(
        queue=options["max_queue"],
        sessions=options["max_sessions"],
        recent_clicks=options["max_recent_clicks"],
        new_items=options["max_new_items"],
        jump=None if jump is None else parse_duration(jump),
    )
