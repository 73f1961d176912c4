"""Makes lists: it keeps the sessions, teaches the models at each boundary, and asks them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from time import perf_counter

import numpy as np
from msgspec import Struct

from nextclick.recommenders.guard import Guarded, separate_calls
from nextclick.recommenders.interface import NO_SESSIONS, RECENT_CLICKS, Recommender, Sessions, Update
from nextclick.recommenders.trails import FollowsVisitors
from nextclick.simulator.engine.catalogue import Catalogue
from nextclick.simulator.engine.list_rules import ListRules, Wishes
from nextclick.simulator.engine.session_store import Added, SessionStore
from nextclick.simulator.engine.trail_store import TrailStore, has_trails
from nextclick.simulator.events.batch import Events
from nextclick.simulator.protocol.history import History
from nextclick.simulator.stored import State

# NumPy makes a small array a third sooner from a ready type.
_ITEM = np.dtype(np.int32)
_SEQ = np.dtype(np.int64)


class Answers(Struct, gc=False):
    """The lists for a batch of clicks. `added` is valid until the engine's next batch."""

    clicks: Events
    added: Added
    asked: np.ndarray  # int64[n]: `seq` of each click that got lists
    lists: np.ndarray  # int32[n, models, k], as served; padded with NO_ITEM
    seconds: list[float]  # wall time in each model


class Engine:
    """Turns clicks into lists. Not thread-safe.

    Time is cut into ticks, and a boundary is the start of one. A model that makes a list knows the session's own
    clicks, and exactly those clicks of other sessions that came before the latest boundary, however they were batched.
    """

    def __init__(
        self,
        history: History,
        known: Update,
        models: dict[str, Recommender],
        catalogue: Catalogue,
        state: State | None = None,
    ) -> None:
        """The models have been fitted on `known`. A `state` is one to go on from. See `fitting.start_engine`."""
        self.models = models
        self.rules = history.rules
        self.catalogue = catalogue
        self.item_ids = catalogue.item_ids  # grows with the clicks
        self.next_seq = len(history.log)
        self.time = history.cut
        self._cut = history.cut
        self._boundary = history.cut  # the models have learned every click before it
        self._learns = not self.rules.frozen
        self._merges_ticks = all(model.merges_ticks for model in models.values())
        self._has_plug_ins = any(isinstance(model, Guarded) for model in models.values())
        self._cachers = [model for model in models.values() if type(model).close is not Recommender.close]
        self._keep = self.rules.keep if self.rules.forgets else None
        self._list_rules = ListRules(self.rules, known, catalogue)
        self._no_wishes = Wishes.of(self.rules.k)
        self._n_models = len(models)
        self._numbered_models = list(enumerate(models.values()))
        self._model_seconds = [0.0] * len(models)
        if state is None:
            self._sessions = SessionStore.at_cut(history, known)
        else:
            self._sessions = SessionStore.restored(self.rules, state["sessions"])
            self.next_seq = state["next_seq"]
            self.time = state["time"]
            self._boundary = state["boundary"]
        self._trails = _lend_trails(history, models, state)
        self._warm_up()
        self._read_long_sessions()

    @property
    def open_sessions(self) -> int:
        return self._sessions.open_count

    def count_earlier(self, part: Update) -> None:
        """Before the first click: takes in ended sessions of the history that `known` left out. Not under `keep`."""
        self._list_rules.learn(part)

    def answer(self, events: Events, ask: np.ndarray | None = None, wishes: Wishes | None = None) -> Answers:
        """Takes the next events. All clicks are learned; those that the mask `ask` picks (by default all) get lists.

        `wishes` has a row for each click that gets lists.
        """
        if events.first_seq != self.next_seq:
            raise ValueError(f"expected click {self.next_seq}, not {events.first_seq}")
        clicks = events if events.kinds is None else events.clicks
        size = len(clicks.sessions)
        self._model_seconds = [0.0] * self._n_models

        # 1. The whole batch joins its sessions first, so that each query is a span of one array and costs no copy.
        if clicks.new_item_ids:
            self.item_ids += clicks.new_item_ids
            self.catalogue.look_up_new_items()
        if size:
            self.next_seq += size
            self.time = clicks.times.item(-1)
        added = self._sessions.add(clicks.sessions, clicks.items, clicks.times, self.time)
        closed = self._sessions.just_closed(self.time) if self._cachers else None
        if self._trails:
            self._trails.add(events)

        # 2. Tick by tick, models learn what lies before the boundary and only then answer. This keeps the future out.
        asked = np.arange(clicks.first_seq, self.next_seq, dtype=_SEQ)
        queries = added.prefixes
        n_items = self._sessions.items_up_to(clicks.first_seq) if self._has_plug_ins else None
        if ask is not None:
            asked = asked[ask]
            queries = queries.take(asked - clicks.first_seq)
            n_items = None if n_items is None else n_items[ask]
        wishes = wishes or self._no_wishes
        lists = self._empty_lists(len(asked), wishes)
        if self.time - self._boundary < self.rules.tick:
            self._make_lists(queries, wishes, lists, n_items)
        else:
            for boundary, rows in self._ticks(clicks.times, clicks.times if ask is None else clicks.times[ask]):
                self._advance(boundary)
                known_items = None if n_items is None else n_items[rows]
                self._make_lists(queries.take(rows), wishes.take(rows), lists[rows], known_items)
            self._advance(self._boundary_at(self.time))

        # 3. Ended sessions go last, since the batch may have held queries of theirs.
        if closed and closed.size:
            for model in self._cachers:
                model.close(closed.ids)
        return Answers(clicks, added, asked, lists, self._model_seconds)

    def recommend(
        self, prefixes: Sessions, new_item_ids: Sequence[str] = (), wishes: Wishes | None = None
    ) -> np.ndarray:
        """int32[n, models, k]: the lists for made-up prefixes (`Sessions.of`). Changes nothing.

        Items that nobody has clicked take the next numbers, for this call only.
        """
        wishes = wishes or self._no_wishes
        lists = self._empty_lists(prefixes.size, wishes)
        n_items = len(self.item_ids)
        self.item_ids += new_item_ids
        try:
            self.catalogue.look_up_new_items()
            self._make_lists(prefixes, wishes, lists)
        finally:
            del self.item_ids[n_items:]
            self.catalogue.look_up_new_items()
        return lists

    def state(self) -> State:
        """All that `fitting.start_engine` needs, beside the same bundles and rules, to give the same lists from here.

        It copies the open sessions and the weights, but not the sessions that have ended, so it is quick.
        """
        assert self._keep is not None or not self._learns, "without `keep`, the learned sessions are not held"
        learning = self.models.values() if self._learns else ()
        return {
            "next_seq": self.next_seq,
            "time": self.time,
            "boundary": self._boundary,
            "item_ids": self.item_ids.copy(),
            "sessions": self._sessions.state(),
            "trails": self._trails and self._trails.state(),
            "weights": [{name: array.copy() for name, array in model.weights().items()} for model in learning],
        }

    def is_open(self, session_id: str, now: int) -> bool:
        """Whether a click with this session id would continue a session."""
        return self._sessions.is_open(session_id, now)

    def open_items(self, session_id: str, now: int) -> list[int]:
        """The latest items of the session that a click with this session id would continue, oldest first."""
        return self._sessions.open_items(session_id, now)

    def _empty_lists(self, count: int, wishes: Wishes) -> np.ndarray:
        return np.empty((count, self._n_models, wishes.k), _ITEM)

    def _boundary_at(self, time: int) -> int:
        return time - (time - self._cut) % self.rules.tick

    def _ticks(self, times: np.ndarray, asked_times: np.ndarray) -> Iterator[tuple[int, slice]]:
        """The boundaries to stop at, each with its rows of the asked clicks.

        They are those of the asked clicks if all models can merge ticks. Otherwise they are those of all clicks, so
        that every worker makes the same updates, whichever lists it is asked for.
        """
        stops = asked_times if self._merges_ticks else times
        if not len(stops):
            return
        first = self._boundary_at(stops.item(0))
        if first == self._boundary_at(stops.item(-1)) or not self._learns:
            yield first, slice(0, len(asked_times))
            return
        boundaries = np.unique(stops - (stops - self._cut) % self.rules.tick)
        starts = np.searchsorted(asked_times, boundaries).tolist()
        for boundary, (start, end) in zip(boundaries.tolist(), pairwise([*starts, len(asked_times)]), strict=True):
            yield boundary, slice(start, end)

    def _advance(self, boundary: int) -> None:
        """Teaches the models up to a boundary, in one update."""
        if boundary <= self._boundary:
            return
        self._boundary = boundary
        first_new = self._sessions.first_unlearned
        sessions = self._sessions.learn_before(boundary)
        if self._learns:
            forgotten = NO_SESSIONS if self._keep is None else self._sessions.release_before(boundary - self._keep)
            self._teach(Update(sessions, first_new, boundary, self._sessions.n_learned_items, forgotten))

    def _teach(self, update: Update) -> None:
        self.catalogue.boundary = update.boundary
        if self._trails:
            self._trails.boundary = update.boundary
        self._list_rules.learn(update)
        for index, model in self._numbered_models:
            started = perf_counter()
            model.learn(update)
            self._model_seconds[index] += perf_counter() - started

    def _make_lists(
        self, queries: Sessions, wishes: Wishes, lists: np.ndarray, n_items: np.ndarray | None = None
    ) -> None:
        """`n_items` has the number of distinct items up to each query, which is all that a plug-in may know of."""
        if not len(lists):
            return
        for index, model in self._numbered_models:
            started = perf_counter()
            if n_items is not None and isinstance(model, Guarded):
                self._ask_plug_in(model, queries, wishes, lists, index, n_items)
            else:
                self._list_rules.write(model.recommend, queries, wishes, lists, index)
            self._model_seconds[index] += perf_counter() - started

    def _ask_plug_in(
        self, model: Guarded, queries: Sessions, wishes: Wishes, lists: np.ndarray, index: int, n_items: np.ndarray
    ) -> None:
        """Each list is finished before the next turn, or the plug-in might be asked again after seeing later clicks."""
        ticks = (queries.last_clicks["time"] - self._cut) // self.rules.tick
        for turn in separate_calls(queries, ticks, n_items):
            model.reveal(n_items.item(turn[0]))
            self._list_rules.write(model.recommend_turn, queries, wishes, lists, index, turn)

    def _warm_up(self) -> None:
        """Loads or compiles the kernels now, so that neither the timings nor the first click pay for it."""
        self.recommend(Sessions.of([[0], [0]], self._cut))
        self.recommend(Sessions.of([[0]], self._cut))

    def _read_long_sessions(self) -> None:
        """A recurrent model reads a whole session when first asked about it. Asking now spares its next click that."""
        still_open = self._sessions.open_sessions()
        long = still_open.take(still_open.lengths > RECENT_CLICKS)
        if long.size:
            self._make_lists(long, self._no_wishes, self._empty_lists(long.size, self._no_wishes))


def _lend_trails(history: History, models: dict[str, Recommender], state: State | None) -> TrailStore | None:
    """Starts to keep the visitors' trails, if a model reads them and the history has any."""
    readers = [model for model in models.values() if isinstance(model, FollowsVisitors)]
    if not readers or not has_trails(history.log):
        return None
    trails = TrailStore(history, state and state["trails"])
    for model in readers:
        model.trails_of = trails.trails_of
    return trails
