"""The options that several commands share, each declared once."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

LogPath = Annotated[str, Argument(metavar="LOG", help="A file, folder or glob of clicks.", show_default=False)]
_MODEL_HELP = "name@preset:key=value,... (both parts optional), package.module:Class, or a bundle's path."
OneModel = Annotated[str, Option("--model", "-m", metavar="MODEL", help=_MODEL_HELP)]
Models = Annotated[list[str], Option("--model", "-m", metavar="MODEL", help=f"{_MODEL_HELP} Repeat it to compare.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object instead of a table.")]
RunFolder = Annotated[
    Path | None, Option("--out", metavar="DIR", help="The run folder; by default a new one in runs/.")
]
Speed = Annotated[str, Option(help="max, or how many times faster than the log's own clock, such as 60x.")]
Threads = Annotated[int | None, Option(help="Threads per process; by default the cores that it can have.")]
Device = Annotated[str, Option(help="Where neural models run: auto (CUDA when present), cpu, cuda or cuda:N.")]
Port = Annotated[int | None, Option(help="Serve the dashboard and /metrics on this port; 0 takes any free one.")]
Host = Annotated[str, Option(help="The address to listen on.")]
Linger = Annotated[str, Option(metavar="DURATION", help="Keep serving this long after the end, such as 30s.")]
Documents = Annotated[
    Path | None,
    Option(
        "--out",
        metavar="PATH",
        help="A .html, .md, .csv or .tex file, or a folder for all four; by default a new one in reports/.",
    ),
]
DecidingMetric = Annotated[Literal["hr", "mrr", "ndcg"], Option(help="The metric that decides.")]

_ON_KAFKA = {"rich_help_panel": "Kafka"}
Broker = Annotated[
    str | None, Option(metavar="HOST:PORT", help="Run through this broker, or a private one with local.", **_ON_KAFKA)
]
Workers = Annotated[int | None, Option(help="Worker processes; by default 1.", **_ON_KAFKA)]
RunName = Annotated[str | None, Option("--run", metavar="NAME", help="Names the run's topics.", **_ON_KAFKA)]
KafkaConfig = Annotated[
    Path | None, Option(metavar="FILE", help="Brokers, SASL and TLS, as Java or librdkafka properties.", **_ON_KAFKA)
]
ReplicationFactor = Annotated[int | None, Option(help="For new topics; by default the broker's.", **_ON_KAFKA)]

Group = dict[str, Any]


def _group(panel: str, **options: tuple[Any, str | None, str]) -> Group:
    """From each option's type, metavar and help. One that is not given is None, and the library picks its default."""
    flags = {name: "-k" if name == "k" else "--" + name.replace("_", "-") for name in options}
    for name, (kind, _, _) in options.items():
        if kind is bool:  # a bundle may have switched it on
            flags[name] += "/--no-" + name.replace("_", "-")
    return {
        name: Annotated[kind | None, Option(flags[name], metavar=metavar, help=text, rich_help_panel=panel)]
        for name, (kind, metavar, text) in options.items()
    }


READING = _group(
    "Reading the log",
    session_col=(str, "NAME", "The column of session or visitor ids."),
    item_col=(str, "NAME", "The column of item ids."),
    time_col=(str, "NAME", "The column of times."),
    time_format=(
        str,
        "FORMAT",
        "A pattern such as '%d/%m/%Y %H:%M', a number's unit (s, ms, us or ns), or spreadsheet.",
    ),
    event_col=(str, "NAME", "The column of event types."),
    events=(str, "TYPES", "The event types to keep, with commas, or all; by default views."),
    collapse_repeats=(bool, None, "Drop a click on the item that its session has just clicked."),
)
SPLITTING = _group(
    "History and test period",
    test=(str, "FILE", "Replay from this file's first click; it is merged with the log."),
    cut=(str, "TIME", "Replay from this ISO 8601 time."),
    test_days=(float, "DAYS", "Replay the log's last days; by default 1."),
    until=(str, "TIME", "Leave out the clicks from this time on."),
    protocol=(Literal["live", "published"], None, "As production meets the clicks (default), or as papers do."),
    gap=(str, "DURATION", "A longer pause ends a session; by default 1h."),
    min_item_support=(int, "N", "Published protocol: drop items with fewer clicks; by default 5."),
)
LEARNING = _group(
    "What models know",
    tick=(str, "DURATION", "How often models learn, in the log's time; by default 60s."),
    frozen=(bool, None, "Models learn nothing after the cut."),
    keep=(str, "DURATION", "Models forget sessions older than this, such as 30d."),
)
LISTS = _group(
    "Lists",
    k=(int, "N", "Items per list; by default 20."),
    exclude=(
        Literal["none", "last", "seen"],
        None,
        "What lists leave out: nothing, the item just clicked (the default when live), or the session's items.",
    ),
    fill=(Literal["popular", "none"], None, "What tops up a short list; by default popular items when live."),
)
SCORING = _group(
    "Lists",
    score=(Literal["all", "last"], None, "Grade every click (default), or each session's last."),
    max_session_clicks=(int, "N", "Leave longer sessions, such as crawlers, out of the test period."),
)
EVERY_GROUP = (READING, SPLITTING, LEARNING, LISTS, SCORING)


def only(group: Group, *names: str) -> Group:
    return {name: group[name] for name in names}


def with_options(*groups: Group) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Adds these groups to a command, which gets their values as one `simulator.options.Options` named `options`."""
    shared = {name: annotation for group in groups for name, annotation in group.items()}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def gathering(**values: Any) -> None:
            options = {name: values.pop(name) for name in shared}
            command(options=options, **values)

        keyword = inspect.Parameter.KEYWORD_ONLY
        own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "options"]
        added = [inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in shared.items()]
        gathering.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        gathering.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *added]}
        return gathering

    return decorate
