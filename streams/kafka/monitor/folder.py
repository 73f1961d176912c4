"""A run folder that a restarted monitor can take over."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from nextclick.errors import InputError
from nextclick.simulator.runs.summary import SUMMARY_FILE, Summary
from nextclick.simulator.stored import lock_folder, require_vacant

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
    lock = lock_folder(folder, InputError(f"another monitor is writing to {folder}: give --out a new or empty folder"))
    with ExitStack() as stack:
        stack.callback(os.close, lock)
        _claim(folder, identity)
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


def _claim(folder: Path, identity: str) -> None:
    claim = folder / _CLAIM
    owner = claim.read_text(encoding="utf-8") if claim.exists() else ""
    if not owner:
        claim.write_text(identity, encoding="utf-8")
    elif owner != identity:
        raise InputError(f"{folder} already holds another run: give --out a new or empty folder")


def _clicks_in(folder: Path) -> int:
    return Summary.read(folder).replayed_clicks if (folder / SUMMARY_FILE).exists() else -1
