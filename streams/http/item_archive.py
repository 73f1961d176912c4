"""The item tables of a server's state folder. A restart does each step again under the table that it was done under."""

import os
from pathlib import Path

from nextclick.errors import InputError
from nextclick.simulator.events.item_table import ItemTable
from nextclick.simulator.stored import READ_ERRORS, cause_of, whole_file

_NO_TABLE = b"none"  # in the place of a table, once the server has been told to use none


class ItemTableArchive:
    """Each file is named for the journal offset from which its table holds."""

    def __init__(self, state_folder: Path) -> None:
        self._folder = state_folder
        names = (path.stem.removeprefix("items-") for path in state_folder.glob("items-*.parquet"))
        self.offsets = sorted(map(int, names))

    def at(self, offset: int) -> ItemTable | None:
        started = [its for its in self.offsets if its <= offset]
        if not started:
            return None
        path = self._path(started[-1])
        try:
            content = path.read_bytes()
            return ItemTable.decoded(content) if content != _NO_TABLE else None
        except READ_ERRORS as error:
            raise InputError(f"the item table {path} is damaged: {cause_of(error)}") from error

    def add(self, offset: int, table: ItemTable | None) -> None:
        """The offset is the journal's end. After a power cut that may lie before earlier tables, which then go."""
        with whole_file(self._path(offset)) as unfinished, unfinished.open("wb") as file:
            file.write(table.encoded() if table else _NO_TABLE)
            file.flush()
            os.fsync(file.fileno())
        for later in (its for its in self.offsets if its > offset):
            self._path(later).unlink()
        self.offsets = [*(its for its in self.offsets if its < offset), offset]

    def trim(self, snapshot_offset: int) -> None:
        """Deletes the tables that had been replaced when the snapshot was taken."""
        while len(self.offsets) > 1 and self.offsets[1] <= snapshot_offset:
            self._path(self.offsets.pop(0)).unlink()

    def _path(self, offset: int) -> Path:
        return self._folder / f"items-{offset}.parquet"
