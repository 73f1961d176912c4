"""Helpers for the tests of every folder."""

import os
import subprocess
import sys

import polars as pl
import pytest

from nextclick.simulator.events.log import Log

NEXTCLICK = [sys.executable, "-m", "nextclick"]
START = 1_400_000_000_000


def nextclick(*arguments, timeout=300, **options):
    command = [*NEXTCLICK, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)


def log_of(*clicks):
    """From (session, item, seconds after START)."""
    rows = [(str(session), str(item), START + round(seconds * 1000)) for session, item, seconds in clicks]
    return Log.from_frame(pl.DataFrame(rows, schema=["session", "item", "time"], orient="row"))


def missing(what):
    """Skips a test whose program is not installed, except in CI, which installs them all."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
