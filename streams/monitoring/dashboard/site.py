"""The live page as documents by path, for any HTTP server to mount."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from time import monotonic
from typing import NamedTuple

import msgspec

from nextclick.simulator.reports.pages.html import ASSETS, plotly_script
from nextclick.streams.monitoring.dashboard.view import View

EVENTS_PATH = "/events"
UPDATE_SECONDS = 1.0
HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:",
    "X-Content-Type-Options": "nosniff",
}
"""To send with every document."""

_OWN_ASSETS = Path(__file__).parent / "assets"
_CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


class SiteFile(NamedTuple):
    content_type: str
    read: Callable[[], bytes]


def documents(view: Callable[[], View]) -> dict[str, SiteFile]:
    """At EVENTS_PATH is one server-sent event. A server may push more; if it hangs up instead, the page asks again."""
    files = [ASSETS / "page.css", ASSETS / "charts.js", plotly_script(), *_OWN_ASSETS.iterdir()]
    by_path = {
        f"/{file.name}": SiteFile(f"{_CONTENT_TYPES[file.suffix]}; charset=utf-8", cache(file.read_bytes))
        for file in files
        if file.suffix in _CONTENT_TYPES
    }
    by_path["/"] = by_path.pop("/index.html")
    by_path[EVENTS_PATH] = SiteFile("text/event-stream", _SharedEvent(view).read)
    return by_path


def event_of(view: View) -> bytes:
    return b"data: " + msgspec.json.encode(view) + b"\n\n"


class _SharedEvent:
    """A view is made only while a page is open, and once for all of them."""

    def __init__(self, view: Callable[[], View]) -> None:
        self._view = view
        self._event = b""
        self._made_at = 0.0

    def read(self) -> bytes:
        if not self._event or monotonic() - self._made_at >= UPDATE_SECONDS / 2:
            self._event = event_of(self._view())
            self._made_at = monotonic()
        return self._event
