"""The options of `serve`."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal

from nextclick.options.declaration import Option
from nextclick.options.log import Duration, GapOption, LearningOptions, ListOptions, RepeatsOption
from nextclick.options.running import HardwareOptions, ListeningOptions

_limit = partial(Option, panel="Limits")


class ServeOptions(
    ListeningOptions, HardwareOptions, RepeatsOption, GapOption, LearningOptions, ListOptions, total=False
):
    port: Annotated[int, Option("0 takes any free one.", default=8000)]
    allow_origin: Annotated[
        Sequence[str],
        Option(
            "Let the web pages of this site call it, such as https://shop.example; repeatable.", "ORIGIN", default=()
        ),
    ]
    clock: Annotated[
        Literal["wall", "event"],
        Option("wall stamps each click on arrival; event takes the time from the request.", default="wall"),
    ]
    state: Annotated[
        str | None,
        Option(
            "The folder that keeps the clicks through a restart; by default one in ./state. none keeps nothing.", "DIR"
        ),
    ]
    max_queue: Annotated[int | None, _limit("Requests waiting for the engine.", fallback=1024)]
    max_sessions: Annotated[int | None, _limit("Open sessions.", fallback=2_000_000)]
    max_recent_clicks: Annotated[int | None, _limit("Within one gap.", fallback=20_000_000)]
    max_new_items: Annotated[int | None, _limit("Not in the history.", fallback=1_000_000)]
    max_jump: Annotated[Duration, _limit("From the event clock to a click.", "DURATION", fallback="7d")]
