"""A run folder that a restarted monitor can take over."""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nextclick.errors import InputError
from nextclick.simulator.runs.summary import SUMMARY_FILE, Summary
from nextclick.simulator.stored import require_vacant

_CLAIM = ".kafka-run"
_DRAFTS = ".drafts"


def require_claimable(folder: Path) -> None:
    if not (folder / _CLAIM).is_file():
        require_vacant(folder)


@contextmanager
def drafting(folder: Path, identity: str) -> Iterator[Path]:
    """Gives an empty place for the run's files. They then replace the folder's, unless those cover more clicks."""
    require_claimable(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / _CLAIM).open("a+", encoding="utf-8") as claim:
        try:
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another monitor is writing to {folder}: give --out a new or empty folder") from None
        claim.seek(0)
        if (owner := claim.read()) not in ("", identity):
            raise InputError(f"{folder} already holds another run: give --out a new or empty folder")
        if not owner:
            print(identity, end="", file=claim, flush=True)
        shutil.rmtree(folder / _DRAFTS, ignore_errors=True)
        draft = folder / _DRAFTS / folder.resolve().name  # the report is named after its folder
        draft.mkdir(parents=True)
        try:
            yield draft
        finally:
            if _clicks_in(draft) >= max(0, _clicks_in(folder)):
                for file in sorted(draft.iterdir(), key=lambda file: file.name == SUMMARY_FILE):
                    file.replace(folder / file.name)
            shutil.rmtree(folder / _DRAFTS)


def _clicks_in(folder: Path) -> int:
    return Summary.read(folder).replayed_clicks if (folder / SUMMARY_FILE).exists() else -1
