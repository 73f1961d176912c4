"""How other bundles or rules take over a state folder: the snapshot is of no use to them, but the journal is."""

from collections import deque
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from nextclick.simulator.endless.files import read_state, write_state
from nextclick.simulator.protocol.history import History
from nextclick.simulator.reading.state_folder import journal_of, read_entries, timed_rows
from nextclick.streams.http.journal import ServerEntry
from nextclick.streams.http.messages import Click
from nextclick.streams.http.service import Service

SAMPLE_FILE = "history-sample.npz"
_SAMPLE_CLICKS = 1000
_ROWS_PER_STEP = 4096


def save_sample(folder: Path, history: History) -> None:
    """Some clicks from all over the history, by which to know a later bundle of the same log."""
    log = history.log
    rows = np.linspace(0, len(log) - 1, min(len(log), _SAMPLE_CLICKS), dtype=np.int64)
    sample = {"item": log.item_ids.gather(log.items[rows]).to_list(), "time": log.times[rows]}
    write_state(folder / SAMPLE_FILE, sample)


def is_of_same_log(folder: Path, history: History) -> bool:
    """Whether the history has most of the clicks that the folder knows of in its period.

    Those are a sample of the earlier history, or else the journal's. A shop's own export gives the journal's clicks
    other times, so they go by session and item. Neither need match in full, since an export may drop bots.
    """
    first_time = int(history.log.times[0])
    clicks = history.log.to_frame()
    if (folder / SAMPLE_FILE).exists():
        sample = pl.DataFrame(read_state(folder / SAMPLE_FILE))
        if _has_most(clicks, sample.filter(pl.col("time").is_between(first_time, history.cut, closed="left"))):
            return True
    in_period = (row for row, time in timed_rows(folder) if row.is_click and first_time <= time < history.cut)
    latest = [(str(row.session), str(row.item)) for row in deque(in_period, _SAMPLE_CLICKS)]
    return _has_most(clicks, pl.DataFrame(latest, {"session": pl.String, "item": pl.String}, orient="row"))


def take_over(service: Service, folder: Path, journal_end: int, progress: Callable[[str, float], None]) -> int:
    """Gives a new service the journal's events from its cut on, as if they were posted again. Counts the clicks."""
    cut = service.totals.plan.cut
    longest_pause = service.clock.longest_pause
    start = journal_of(folder).start()
    rows: list[Click] = []
    latest = cut  # on the service's clock
    behind = 0  # how far that clock lies behind real time
    entry = None
    for offset, entry in enumerate(read_entries(folder, ServerEntry, start), start):
        for row in entry.rows:
            real_time = row.stamp + entry.behind
            if real_time >= cut:
                behind += max(0, real_time - behind - latest - longest_pause)
                latest = row.time = max(latest, real_time - behind)
                rows.append(row)
        if len(rows) >= _ROWS_PER_STEP:
            service.redo(rows)
            rows = []
            progress("Taking over the clicks", (offset - start) / (journal_end - start))
    service.redo(rows)
    progress("Taking over the clicks", 1)
    if entry:
        held = [row for row in entry.held if row.stamp + entry.behind >= cut]
        trust = entry.trust if entry.behind == behind and held == entry.held else None
        service.resume(
            ServerEntry(format_version=entry.format_version, time=latest, behind=behind, held=held, trust=trust)
        )
    return service.totals.scoreboard.standings().answered


def _has_most(clicks: pl.DataFrame, sought: pl.DataFrame) -> bool:
    sought = sought.unique()
    found = clicks.select(sought.columns).join(sought, on=sought.columns, how="semi").unique()
    return 2 * len(found) > len(sought)
