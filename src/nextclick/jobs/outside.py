"""From the options of a replay to the user's own systems that take part in it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING

from nextclick.errors import InputError
from nextclick.options.declaration import fallback_of, flag_of
from nextclick.options.replays import ServiceOptions
from nextclick.simulator.events.times import SECOND, parse_duration
from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.models.outside import ServiceUrl
from nextclick.simulator.protocol.split import Split
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.served.reader import ListFile, read_served_lists
from nextclick.simulator.replaying.outside.contestant import Contestant
from nextclick.simulator.replaying.outside.logged import LoggedContestant
from nextclick.streams.load.targets.list_path import ListPath
from nextclick.streams.load.targets.template import RequestTemplate

if TYPE_CHECKING:
    from nextclick.streams.load.targets.over_http import Endpoint


def endpoints_of(models: Sequence[NamedModel], options: ServiceOptions, k: int) -> dict[str, "Endpoint"]:
    """For each service among the models, by its name."""
    urls = {model.name: model.source for model in models if isinstance(model.source, ServiceUrl)}
    if not urls:
        for option, value in options.items():
            if value:
                raise InputError(f"{flag_of(option)} needs a service among the models, as in -m 'NAME=http://...'")
        return {}
    from nextclick.streams.load.targets.over_http import Endpoint  # the HTTP client is slow to import

    timeout = parse_duration(options["timeout"] or fallback_of(ServiceOptions, "timeout")) / SECOND
    if timeout <= 0:
        raise InputError("--timeout must be longer than zero")
    _refuse_shared_headers(options["header"], urls)
    endpoints = {}
    for name, url in urls.items():
        body = _only_one("--body", _meant_for(name, options["body"], urls))
        list_path = _only_one("--list-path", _meant_for(name, options["list_path"], urls))
        template = RequestTemplate(url.template, body, _meant_for(name, options["header"], urls), f"the URL of {name}")
        endpoints[name] = Endpoint(template, ListPath(list_path or "$"), k, timeout, connections=1)
    return endpoints


@contextmanager
def entered(
    models: Sequence[NamedModel], endpoints: Mapping[str, "Endpoint"], split: Split, reading: ReadOptions
) -> Iterator[list[Contestant]]:
    """Reads the logged lists, and holds the services' connections until the block ends."""
    contestants: list[Contestant] = []
    with ExitStack() as stack:
        for model in models:
            if isinstance(model.source, ListFile):
                served = read_served_lists(model.source, split.log, reading)
                contestants.append(LoggedContestant(model.name, served, split))
            elif model.name in endpoints:
                from nextclick.streams.load.targets.in_order import ServiceContestant

                service = ServiceContestant(model.name, endpoints[model.name], split.log.item_ids.to_list())
                contestants.append(stack.enter_context(closing(service)))
        yield contestants


def _addressee(value: str, urls: Mapping[str, ServiceUrl]) -> str | None:
    """The service that `NAME=VALUE` is for. None for a value that is for all."""
    return next((name for name in urls if value.startswith(f"{name}=")), None)


def _meant_for(name: str, values: Sequence[str], urls: Mapping[str, ServiceUrl]) -> list[str]:
    return [value.removeprefix(f"{name}=") for value in values if _addressee(value, urls) in (None, name)]


def _only_one(flag: str, values: list[str]) -> str | None:
    if len(values) > 1:
        raise InputError(f"{flag} is given twice for one service: write {flag} 'NAME=...' once for each")
    return values[0] if values else None


def _refuse_shared_headers(headers: Sequence[str], urls: Mapping[str, ServiceUrl]) -> None:
    """One service's key must not be sent to another."""
    if len({url.host for url in urls.values()}) > 1 and not all(_addressee(header, urls) for header in headers):
        raise InputError(
            f"with services on several hosts, say whose each header is, as in --header '{next(iter(urls))}=Name: value'"
        )
