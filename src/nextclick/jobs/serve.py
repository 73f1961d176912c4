"""The `serve` job."""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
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
from nextclick.simulator.models.labels import split_label
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.replaying.items import NO_TABLE
from nextclick.simulator.wording import counted
from nextclick.streams.access import Access
from nextclick.streams.http.item_file import KEPT_PREVIOUS, ItemFileWatcher
from nextclick.streams.http.limits import Limits
from nextclick.streams.http.loading import ServerSetup
from nextclick.streams.http.server import run_server
from nextclick.streams.http.state import ServerState
from nextclick.streams.listening import LOOPBACK, listen, url_of

NO_STATE = "none"
_TAKEN_OVER = "Took over the {} after the cut, as the bundles or the rules have changed. The totals start from those."


class Serving(msgspec.Struct, frozen=True):
    """A server that is ready for requests."""

    url: str
    models: Sequence[str]
    clock: str
    rules: Rules
    item_table: ItemTableCard | None
    state: str | None
    """Its state folder."""


def serve_bundles(
    bundles: Sequence[Path], options: ServeOptions, caller: Caller, on_ready: Callable[[Serving], None]
) -> None:
    """Answers requests until it is asked to stop."""
    options = with_defaults(ServeOptions, options)
    limits = _limits_of(options)
    host = options["host"] or LOOPBACK
    access = Access(host, options["allow_host"], options["allow_origin"])
    with listen(host, options["port"]) as listener, ExitStack() as stack:
        item_file = None if options["items"] in (None, NO_TABLE) else ItemFileWatcher(options["items"], caller.announce)
        setup = ServerSetup.of(bundles, only(Options, options), options["clock"], limits)
        resources = caller.resources(options)
        state = None
        if options["state"] != NO_STATE:
            path = None if options["state"] is None else Path(options["state"]).expanduser()
            state = stack.enter_context(ServerState(setup, resources, path, _default_state_name(bundles, options)))
        service = state.service if state else setup.start(resources)
        table = service.item_table

        def report_ready() -> None:
            card = table.card if table else None
            folder = str(state.path) if state else None
            on_ready(Serving(url_of(listener), service.models, options["clock"], service.rules, card, folder))
            if state and state.taken_over:
                caller.announce(_TAKEN_OVER.format(counted(state.taken_over, "click")))
            for note in table.notes if table else ():
                caller.announce(note)
            if service.item_problem:
                caller.announce(KEPT_PREVIOUS.format(service.item_problem))

        with stop_requests() as stop:
            run_server(service, listener, access, stop, report_ready, item_file, state.tend if state else lambda: None)


def _default_state_name(bundles: Sequence[Path], options: ServeOptions) -> str:
    """The same for the same command. Servers with no port of their own are told apart by their rules too."""
    paths = [os.path.abspath(split_label(str(bundle))[1]) for bundle in bundles]  # noqa: PTH100 - a link may be moved on
    rules = {} if options["port"] else {name: value for name, value in only(Options, options).items() if value}
    command = json.dumps([paths, options["host"], options["clock"], rules], sort_keys=True, default=str)
    return f"{Path(paths[0]).name[:100]}-{options['port']}-{hashlib.sha256(command.encode()).hexdigest()[:6]}"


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
