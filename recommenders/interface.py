"""What every model is given, and what it gives back.

Items are numbered from 0 in the order the log first shows them, so the lower number wins a tie. Clicks are
numbered too: `seq` is a click's place in the ordered log.
"""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import msgspec
import numpy as np

CLICK = np.dtype([("seq", np.int64), ("time", np.int64), ("item", np.int32)], align=True)
"""`time` is in milliseconds since 1970, UTC."""

NO_ITEM = -1
"""Pads a list that has fewer than k items."""

NO_SEQ = -1
"""The `seq` of every click in a made-up prefix, which belongs to no session and must not be cached."""

RECENT_CLICKS = 200
"""How far back in a session any per-click work looks, so that a bot cannot make the cost quadratic."""

MAX_ITEMS = 1 << 24
DAY = 86_400_000


class Sessions(NamedTuple):
    """Session i is `clicks[starts[i]:ends[i]]`, oldest click first, and is never empty.

    Spans may overlap or leave gaps, so that a prefix costs no copy. The arrays are only valid during the call
    that receives them: copy what you keep.
    """

    clicks: np.ndarray  # CLICK[any]
    starts: np.ndarray  # int64[n]
    ends: np.ndarray  # int64[n]

    @property
    def size(self) -> int:
        return len(self.starts)

    @property
    def ids(self) -> np.ndarray:
        """A session is known by the `seq` of its first click."""
        return self.clicks["seq"][self.starts]

    @property
    def lengths(self) -> np.ndarray:
        return self.ends - self.starts

    @property
    def last_clicks(self) -> np.ndarray:
        return self.clicks[self.ends - 1]

    def take(self, rows: np.ndarray | slice) -> "Sessions":
        return Sessions(self.clicks, self.starts[rows], self.ends[rows])

    def latest(self, count: int) -> "Sessions":
        """Each session cut down to its last `count` clicks."""
        return Sessions(self.clicks, np.maximum(self.starts, self.ends - count), self.ends)

    def ending_from(self, time: int) -> "Sessions":
        """Of sessions in order of their last click, those whose last click is at `time` or later."""
        return self.take(slice(bisect_left(self.ends, time, key=lambda end: self.clicks["time"][end - 1]), None))

    def packed(self) -> "Sessions":
        """A copy whose `clicks` are exactly these sessions, end to end."""
        lengths = self.lengths
        ends = np.cumsum(lengths)
        starts = ends - lengths
        sources = np.repeat(self.starts - starts, lengths) + np.arange(lengths.sum())
        return Sessions(self.clicks[sources], starts, ends)

    @classmethod
    def of(cls, prefixes: Sequence[Sequence[int]], time: int = 0) -> "Sessions":
        """Made-up prefixes of item numbers, all clicked at `time`."""
        lengths = np.array([len(prefix) for prefix in prefixes], np.int64)
        clicks = np.array([(NO_SEQ, time, item) for prefix in prefixes for item in prefix], CLICK)
        ends = np.cumsum(lengths)
        return cls(clicks, ends - lengths, ends)


NO_SESSIONS = Sessions.of([])


class Update(NamedTuple):
    """What happened since the model last learned: one tick, or many if the model declares `merges_ticks`."""

    sessions: Sessions  # those that got clicks, whole, in order of their last click
    first_new: int  # clicks with a lower `seq` have been learned before
    boundary: int  # the time before which every click is now known
    n_items: int  # every item learned so far is below this
    forgotten: Sessions = NO_SESSIONS  # finished sessions to unlearn after learning the above, oldest first

    def changes(self) -> list[tuple[Sessions, int, int]]:
        """For a model that counts: sessions, the first `seq` in them that counts, and 1 to add or -1 to take away."""
        added = (self.sessions, self.first_new, 1)
        return [added, (self.forgotten, 0, -1)] if self.forgotten.size else [added]


class Ranking(NamedTuple):
    items: np.ndarray  # int32[n, k], best first, padded with NO_ITEM
    scores: np.ndarray  # float32[n, k], 0 beside the padding


class Rehearsal(NamedTuple):
    """The graded lists of a replay of the end of the history."""

    asked: np.ndarray  # int64[n], `seq` of the last click of each query
    targets: np.ndarray  # int32[n], the item clicked next
    ranks: np.ndarray  # its place in the list served, 0 for a miss


def _no_rehearsal(model: "Recommender", since: int) -> Rehearsal:
    raise RuntimeError("this model trains on replayed traffic: fit it through the simulator")


@dataclass(frozen=True)
class Context:
    """What the simulator lends a model for its lifetime."""

    threads: int = 1
    device: str = "auto"
    """A torch device; `auto` is CUDA when present."""
    item_ids: Sequence[str] = ()
    """The user's id for each item number. It grows as new items are clicked, and a plug-in never finds a later one."""
    progress: Callable[[str, float], None] = lambda stage, fraction: None
    """Reports training progress: a few words, and the share done from 0 to 1."""
    rehearse: Callable[["Recommender", int], Rehearsal] = _no_rehearsal
    """Fits a model on the history before a time and replays the rest through it, under the run's own rules."""
    category_of: Callable[[str, int], str | None] = lambda item_id, time: None
    """The category that the item table gives an item id at a click's time, if any. It knows no row that is dated after
    the latest boundary, whatever time it is asked about.
    """
    exclude: Literal["none", "last", "seen"] = "none"
    """Which of a session's own items the engine takes out of its lists. A model need not learn to rank those."""
    item_table_version: Callable[[], int] = lambda: 0
    """It changes when a server is given another item table. What `category_of` said before then may no longer hold."""


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A model's parameters. Bound them with `Annotated[..., msgspec.Meta(...)]` or in `__post_init__`."""


class Range(NamedTuple):
    """Values for `tune` to try: whole numbers if both ends are."""

    low: float
    high: float
    log: bool = False


Weights = dict[str, np.ndarray]


class Recommender(ABC):
    """A next-item model. One that declares a `config_type` is constructed from an instance of it."""

    config_type: ClassVar[type[Config]] = Config
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    search_space: ClassVar[Mapping[str, Range | list[Any]]] = {}
    merges_ticks: ClassVar[bool] = False
    """Set it if learning several ticks in one update leaves the model as learning them one by one does. That is so
    for counts, and not for gradient steps. It lets a worker catch up faster.
    """

    @property
    def learns(self) -> bool:
        """Whether `learn` changes the lists. Results say so of each model."""
        return type(self).learn is not Recommender.learn

    def fit(self, history: Update, context: Context) -> None:
        """Called once, with every session before the cut as one update whose clicks are all new and packed."""
        self.learn(history)

    def learn(self, update: Update) -> None:  # noqa: B027
        """Take in the clicks before a new boundary, by counting them or by training on them."""

    @abstractmethod
    def recommend(self, queries: Sessions, k: int) -> Ranking:
        """The best k next items for each prefix, changing nothing that can be observed.

        A prefix may hold items that the model has never learned. A list must not depend on the rest of the batch, and
        a larger k only extends it. Only a built-in model gets several prefixes of one session in a batch, shortest
        first.
        """

    def close(self, session_ids: np.ndarray) -> None:  # noqa: B027
        """These sessions have expired: drop anything cached for them."""

    def weights(self) -> Weights:
        """What training produced, for a bundle. Whatever can be counted again from the history is left out."""
        return {}

    def restore(self, history: Update, weights: Weights, context: Context) -> None:
        """Stands in for `fit` when a bundle is loaded. The history may have grown since the weights were trained."""
        self.fit(history, context)
