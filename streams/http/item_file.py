"""The file of `serve --items`, which is read again whenever it changes."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from nextclick.errors import InputError
from nextclick.simulator.events.item_table import ItemTable
from nextclick.simulator.reading.items.reader import read_item_table
from nextclick.simulator.reading.tables.files import find_files
from nextclick.simulator.stored import WriteError
from nextclick.streams.http.service import Service

POLL_SECONDS = 0.5
KEPT_PREVIOUS = "The previous item table stays in force: {}"

Version = list[tuple[int, ...]]


def version_of(path: str | Path) -> Version:
    """Changes whenever the file does. It is empty for a file that is missing, and for a pipe."""
    try:
        states = [file.stat() for file in find_files(path)[0] if file.is_file()]
    except (InputError, OSError):
        return []
    return [(state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns) for state in states]


class ItemFileWatcher:
    def __init__(self, path: str | Path, announce: Callable[[str], None]) -> None:
        """Make it before the file is first read, so that a change in between is not missed."""
        self._path = path
        self._announce = announce
        self._taken = version_of(path)
        self._last_seen = self._taken

    async def watch(self, service: Service) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            await self.poll(service)

    async def poll(self, service: Service) -> None:
        """Takes a changed file once it has stood still from one poll to the next, as it may still be being written."""
        version = version_of(self._path)
        has_settled = version == self._last_seen
        self._last_seen = version
        if version == self._taken or not has_settled:
            return
        try:
            # On a thread, so that requests are answered meanwhile.
            table = await asyncio.to_thread(self._read, list(service.item_ids))
            if version_of(self._path) != version:
                return
            service.replace_items(table)
        except (InputError, WriteError) as error:
            service.item_problem = str(error)
            self._announce(KEPT_PREVIOUS.format(error))
        else:
            self._announce(f"Replaced the item table with {table.card.describe()}.")
        self._taken = version

    def _read(self, item_ids: list[str]) -> ItemTable:
        table = read_item_table(self._path, item_ids)
        _ = table.card  # its digest takes a while too
        return table
