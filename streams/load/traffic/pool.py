"""The sessions that a load is made of."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nextclick.recommenders.interface import Sessions
from nextclick.simulator.protocol.sessions import group_sessions
from nextclick.simulator.protocol.split import Split


@dataclass(frozen=True)
class SessionPool:
    """`whole` and `test` are spans of the same clicks."""

    whole: Sessions  # in order of their last click, so those that end in the history come first
    n_past: int  # how many do
    test: Sessions  # the test period's part of each of the others, in order of its first click
    open_at_cut: dict[int, str]  # the user's id for each row of `test` that began in the history

    @classmethod
    def of(cls, split: Split) -> "SessionPool":
        log = split.log
        whole = group_sessions(split.log, split.rules.gap)
        seqs = whole.clicks["seq"]
        n_past = int(np.searchsorted(seqs[whole.ends - 1], split.first_seq))
        later = whole.take(slice(n_past, None))
        in_history = np.add.reduceat(seqs < split.first_seq, later.starts)
        starts = later.starts + in_history
        order = np.argsort(seqs[starts])
        rows = np.flatnonzero(in_history[order])
        ids = log.session_ids.gather(log.sessions[later.ids[order][rows]])
        test = Sessions(whole.clicks, starts, later.ends).take(order)
        return cls(whole, n_past, test, dict(zip(rows.tolist(), ids, strict=True)))

    def portion(self, index: int, count: int) -> "SessionPool":
        """With one of `count` stretches of the test sessions, each under a new id."""
        rows = np.array_split(np.arange(self.test.size), count)[index]
        return replace(self, test=self.test.take(rows), open_at_cut={})


class Schedule(NamedTuple):
    """A row per request, in order of `due`."""

    due: np.ndarray  # float64[n]: seconds from the start
    places: np.ndarray  # int64[n]: where the click is among the pool's clicks
    sessions: np.ndarray  # int64[n]: a row of the pool's `test`, or a higher number for a copy
    seconds: float
