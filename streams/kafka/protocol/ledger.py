"""An engine's steps on their way from the workers to whoever reads them, each click counted once."""

import math
from itertools import compress
from time import time
from typing import NamedTuple

import numpy as np

from nextclick.errors import InputError
from nextclick.recommenders.interface import NO_ITEM
from nextclick.simulator.engine.window import Window
from nextclick.simulator.events.batch import CART, PURCHASE, Events
from nextclick.simulator.scoring.steps import GRADE, OUTCOME, Grades, Step, TracedOutcomes
from nextclick.simulator.stored import State
from nextclick.streams.journal.envelope import packed, unpacked
from nextclick.streams.kafka.protocol.records import RunHeader, ShardResult
from nextclick.streams.kafka.protocol.shards import Marks, Shard


class NewResults(NamedTuple):
    step: Step
    """Its progress is the run's: every shard has come that far."""
    sessions: list[str]  # for each of `step.asked`
    latencies: np.ndarray  # likewise: seconds from when the click was due until its worker had made the lists


def result_bytes_per_click(n_models: int, k: int) -> int:
    """At most, and without its ids. A cart or a purchase takes less."""
    return 8 + 4 + 4 + GRADE.itemsize + n_models * (2 * 4 * k + 2)


def result_of(shard: Shard, clicks: Events, due: np.ndarray, step: Step) -> ShardResult:
    rows = step.asked - clicks.first_seq
    now = time()
    is_asked = np.zeros(clicks.size, np.bool_)
    is_asked[rows] = True
    ungraded = step.grades.ungraded[is_asked[step.grades.ungraded["seq"] - clicks.first_seq]]
    outcomes = step.outcomes.events[shard.owns(step.outcomes.sessions)]
    return ShardResult(
        shard=shard.index,
        shards=shard.count,
        sent=now,
        first_seq=clicks.first_seq,
        mark=step.progress,
        new_item_ids=clicks.new_item_ids,
        seqs=packed(step.asked, "<i8"),
        sessions=[clicks.sessions[row] for row in rows.tolist()],
        lists=packed(step.lists, "<i4"),
        latencies=packed(np.maximum(now - due[rows], 0), "<f4"),  # two machines' clocks may differ
        grades=packed(step.grades.clicks, GRADE),
        graded_lists=packed(step.grades.lists, "<i4"),
        ranks=packed(step.grades.ranks, "<i2"),
        seconds=step.seconds,
        ungraded=packed(ungraded, GRADE),
        groups=None if step.grades.groups is None else packed(step.grades.groups, "<i4"),
        outcomes=packed(outcomes, OUTCOME),
    )


class Ledger:
    """Results overlap after a retry, a restart, a second copy of a shard or a change of their number.

    A click's list and the grade that it gave are in one result, so one flag per click, from the slowest shard's
    mark on, tells what is new. Carts and purchases are passed on as they come, since the scoreboard counts each once.
    """

    def __init__(self, header: RunHeader, n_models: int, item_ids: list[str]) -> None:
        """`item_ids` holds at least the history's, and is extended."""
        self.marks = Marks(header.start)
        self._header = header
        self._shape = (n_models, header.plan.rules.k)
        self._item_ids = item_ids
        self._counted = Window(np.dtype(np.bool_), header.plan.first_seq)

    @property
    def is_complete(self) -> bool:
        return self.marks.floor.next_seq >= self._header.end_seq

    def enter(self, result: ShardResult) -> NewResults:
        """The part of a result that is new."""
        self.marks.add(result)
        first_new_item = result.mark.n_items - len(result.new_item_ids)
        self._item_ids += result.new_item_ids[len(self._item_ids) - first_new_item :]
        try:
            return self._new_part(result)
        except (ValueError, IndexError) as error:
            shard = Shard(result.shard, result.shards)
            raise InputError(f"the result of {shard} from click {result.first_seq} is damaged: {error}") from None

    def state(self) -> State:
        """The item ids are not in it."""
        return {"marks": self.marks.state(), "first": self._counted.first, "counted": self._counted.records.copy()}

    def restore(self, state: State) -> None:
        self.marks.restore(state["marks"])
        self._counted = Window(np.dtype(np.bool_), state["first"])
        self._counted.extend(len(state["counted"]))[:] = state["counted"]

    def _new_part(self, result: ShardResult) -> NewResults:
        whole = self._unpacked(result)
        is_new = self._count(whole.step.asked, result.mark.next_seq)
        return whole if is_new.all() else _only(whole, is_new)

    def _unpacked(self, result: ShardResult) -> NewResults:
        n_models, k = self._shape
        seqs = unpacked(result.seqs, "<i8")
        clicks = unpacked(result.grades, GRADE)
        rows = np.searchsorted(seqs, clicks["seq"])
        grades = Grades(
            clicks,
            [result.sessions[row] for row in rows.tolist()],
            self._lists(result.graded_lists, len(clicks)),
            _within(unpacked(result.ranks, "<i2").reshape(len(clicks), n_models), 0, k),
            unpacked(result.ungraded or b"", GRADE),
            self._groups(result, len(clicks)) if self._header.plan.groups else None,
        )
        outcomes = unpacked(result.outcomes or b"", OUTCOME)
        _within(outcomes["kind"], CART, PURCHASE)
        lists = self._lists(result.lists, len(seqs))
        step = Step(seqs, lists, grades, self.marks.floor, result.seconds, TracedOutcomes(outcomes, []))
        latencies = np.frombuffer(result.latencies, "<f4").reshape(len(seqs)).astype(float)
        return NewResults(step, result.sessions, latencies)

    def _count(self, seqs: np.ndarray, end: int) -> np.ndarray:
        """Flags these clicks, all before `end`, and says which had no flag."""
        counted = self._counted
        floor = self.marks.floor.next_seq
        counted.extend(max(0, end - counted.end))
        is_new = seqs >= counted.first
        places = seqs[is_new] - counted.first
        is_new[is_new] = ~counted.records[places]
        counted.records[places] = True
        if not counted.records[: floor - counted.first].all():
            raise ValueError("its mark passes a click that no shard has answered")
        counted.drop_before(floor)
        return is_new

    def _groups(self, result: ShardResult, n_grades: int) -> np.ndarray:
        n_codes = math.prod(map(len, self._header.plan.groups.values()))
        return _within(unpacked(result.groups or b"", "<i4").reshape(n_grades), 0, n_codes - 1)

    def _lists(self, lists: memoryview, n_rows: int) -> np.ndarray:
        return _within(unpacked(lists, "<i4").reshape(n_rows, *self._shape), NO_ITEM, len(self._item_ids) - 1)


def _only(results: NewResults, is_new: np.ndarray) -> NewResults:
    """What belongs to these of the clicks that were answered."""
    step = results.step
    grades = step.grades
    is_new_grade = is_new[np.searchsorted(step.asked, grades.clicks["seq"])]
    new_grades = Grades(
        grades.clicks[is_new_grade],
        list(compress(grades.sessions, is_new_grade.tolist())),
        grades.lists[is_new_grade],
        grades.ranks[is_new_grade],
        grades.ungraded[is_new[np.searchsorted(step.asked, grades.ungraded["seq"])]],
        None if grades.groups is None else grades.groups[is_new_grade],
    )
    seconds = (np.array(step.seconds) * is_new.mean()).tolist()
    new_step = Step(step.asked[is_new], step.lists[is_new], new_grades, step.progress, seconds, step.outcomes)
    return NewResults(new_step, list(compress(results.sessions, is_new.tolist())), results.latencies[is_new])


def _within(numbers: np.ndarray, low: int, high: int) -> np.ndarray:
    """Kernels do not check their indexes."""
    if numbers.size and not low <= numbers.min() <= numbers.max() <= high:
        raise ValueError(f"a number is outside {low} to {high}")
    return numbers
