"""Refuses a log that will not fit in memory, before the system kills the process for it."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from nextclick.errors import InputError

GIB = 1 << 30
LIMIT_VARIABLE = "NEXTCLICK_MEMORY"

BYTES_PER_ROW = 42
"""About what a kNN replay takes, with whole numbers for ids. Reading alone takes four fifths of it."""
BYTES_PER_KEPT_ROW = 80
"""The least under `--keep`, where the engine holds the clicks too, for the models to forget them by."""

_TEXT_BYTES_PER_ROW = 8
"""The most that is foreseen for the ids' texts: in a log's first rows, far more ids are new than later."""
_LIST_SHARE = 0.25
"""The lists in the rows to come are taken to be this much as long as those so far. OTTO's get three times shorter."""
_CURE = "replay it with --keep, such as --keep 7d, which holds only those days, or give a part of it"
_CGROUP_FILES = {
    "": ("memory.max", "memory.current"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes"),
}
"""By controller: those of version 2, and of version 1."""


class MemoryCheck:
    """Foresees a log's need from the rows so far. It errs on the low side, so it may refuse only part way in."""

    def __init__(self, n_places: int) -> None:
        """`n_places` is the source's estimated length."""
        self._n_places = n_places
        self._available = available_memory()

    @property
    def likely_rows(self) -> int:
        """Worth making room for at the start."""
        return int(min(1.1 * self._n_places, self._available / BYTES_PER_ROW))

    def check(self, n_rows: int, place: int, text_bytes: int) -> None:
        """`n_rows` have come from the source up to this place, with ids that take `text_bytes`."""
        rows_per_place = max(min(n_rows / place, 1), _LIST_SHARE * n_rows / place)
        to_come = round(max(0, self._n_places - place) * rows_per_place)
        text_to_come = to_come * min(text_bytes / n_rows, _TEXT_BYTES_PER_ROW)
        total = n_rows + to_come
        self._require(total * BYTES_PER_ROW + text_bytes + text_to_come, f"it has {total:,} rows or more", _CURE)

    def check_kept(self, n_rows: int) -> None:
        """About so many rows will be gathered, whatever the source's length."""
        self._n_places = 0
        cure = "keep or replay fewer days"
        self._require(n_rows * BYTES_PER_KEPT_ROW, f"the days to keep and replay have {n_rows:,} rows", cure)

    def _require(self, need: float, size: str, cure: str) -> None:
        if need > self._available:
            raise InputError(
                f"{size}, which need about {need / GIB:.3g} GiB of memory, and {self._available / GIB:.3g} GiB are "
                f"available: {cure}. If more is available, set {LIMIT_VARIABLE} to the GiB"
            )


def available_memory(root: Path = Path("/")) -> float:
    """The bytes that this process can still get: from the machine, and within every cgroup that it is in."""
    if given := os.environ.get(LIMIT_VARIABLE):
        if not re.fullmatch(r"\d+(\.\d+)?", given):
            raise InputError(f"{LIMIT_VARIABLE} is a number of GiB, such as 16, not {given!r}")
        return float(given) * GIB
    try:
        machine = _figures(root / "proc/meminfo")
        swap = 1024 * machine["SwapFree"]
        return min([1024 * machine["MemAvailable"], *_room_in_cgroups(root)]) + swap
    except (OSError, KeyError):  # other systems than Linux grow their swap as it is needed
        return math.inf


def _room_in_cgroups(root: Path) -> Iterator[int]:
    for line in (root / "proc/self/cgroup").read_text().splitlines():
        _, controller, path = line.split(":", 2)
        if controller in _CGROUP_FILES:
            own = Path(path.lstrip("/"))
            for group in (own, *own.parents):  # in a container, the top one is its own
                folder = root / "sys/fs/cgroup" / controller / group
                with suppress(OSError, ValueError):  # there is no such group, or its limit is `max`
                    limit, used = (int((folder / name).read_text()) for name in _CGROUP_FILES[controller])
                    yield max(0, limit - used + _file_cache(folder))


def _file_cache(cgroup: Path) -> int:
    """It counts as used, but is given up when the memory is wanted."""
    figures = _figures(cgroup / "memory.stat")
    return sum(figures.get(f"total_{name}", figures.get(name, 0)) for name in ("active_file", "inactive_file"))


def _figures(path: Path) -> dict[str, int]:
    return {name: int(value) for name, value in re.findall(r"^(\w+):? +(\d+)", path.read_text(), re.MULTILINE)}
