"""Puts outside lists beside the engine's, so that one grader takes them all."""

from collections.abc import Sequence
from time import perf_counter

import numpy as np
from msgspec.structs import replace

from nextclick.recommenders.interface import NO_ITEM
from nextclick.simulator.engine.engine import Answers
from nextclick.simulator.protocol.plan import Plan
from nextclick.simulator.replaying.outside.contestant import Contestant, ContestantError, ItemNumbers
from nextclick.simulator.runs.terms import OutsideRecord
from nextclick.simulator.wording import quoted

_LISTS_TO_DOUBT = 1000  # so many without one item of the log are no accident


class Lineup:
    """A run's models in the user's order, some of which are outside contestants."""

    def __init__(self, names: list[str], contestants: Sequence[Contestant], numbers: ItemNumbers, plan: Plan) -> None:
        self.size = len(names)
        self.records = {contestant.name: OutsideRecord(contestant.origin) for contestant in contestants}
        self.lacks_list = np.zeros(plan.clicks, np.bool_)
        """For each replayed click: some contestant had no list for it, so it is graded for no model."""
        for contestant in contestants:
            if contestant.lacks_list is not None:
                self.lacks_list |= contestant.lacks_list
        self._contestants = {names.index(contestant.name): contestant for contestant in contestants}
        self._engine_places = [place for place in range(self.size) if place not in self._contestants]
        self._numbers = numbers
        self._plan = plan

    def clicks_at_once(self, most: int) -> int:
        return min(most, *(contestant.clicks_at_once or most for contestant in self._contestants.values()))

    def complete(self, answers: Answers) -> Answers:
        """The engine's answers to a batch in which every click was asked about, with the outside lists added."""
        clicks = answers.clicks
        k = self._plan.rules.k
        lists = np.empty((clicks.size, self.size, k), np.int32)
        lists[:, self._engine_places] = answers.lists
        seconds = np.zeros(self.size)
        seconds[self._engine_places] = answers.seconds
        start = clicks.first_seq - self._plan.first_seq
        end = start + clicks.size
        for place, contestant in self._contestants.items():
            started = perf_counter()
            lists[:, place] = self._numbers.padded(contestant.lists_for(clicks, answers.added.prefixes), k)
            seconds[place] = perf_counter() - started
            self._check(contestant.name, lists[:, place], is_last=end == self._plan.clicks)
        scored = clicks.scored & ~self.lacks_list[start:end]
        return replace(answers, clicks=clicks._replace(scored=scored), lists=lists, seconds=seconds.tolist())

    def _check(self, name: str, lists: np.ndarray, is_last: bool) -> None:
        """Lists in another kind of id, such as a SKU for a product, would all be graded as misses."""
        record = self.records[name]
        is_item = lists != NO_ITEM
        record.longest_list = max(record.longest_list, int(is_item.sum(axis=1).max(initial=0)))
        record.n_filled_lists += int(is_item[:, 0].sum())
        record.has_known_item |= bool((is_item & (lists < self._numbers.n_in_log)).any())
        if record.has_known_item or not (is_last or record.n_filled_lists >= _LISTS_TO_DOUBT):
            return
        if not record.n_filled_lists:
            raise ContestantError(f"every list of {name} is empty")
        ids = self._numbers.ids
        raise ContestantError(
            f"{name} lists none of the log's items: it has ids such as {quoted(ids[-1])}, "
            f"and the log has ids such as {quoted(ids[0])}"
        )
