"""Which worker answers which session, and how far each has come."""

from dataclasses import dataclass
from operator import attrgetter
from zlib import crc32

import numpy as np
from msgspec import convert

from nextclick.errors import InputError
from nextclick.simulator.scoring.steps import Progress
from nextclick.simulator.stored import State
from nextclick.streams.kafka.protocol.records import MAX_WORKERS, ShardResult

_BY_SEQ = attrgetter("next_seq")


@dataclass(frozen=True)
class Shard:
    index: int
    count: int

    def __post_init__(self) -> None:
        if not 1 <= self.count <= MAX_WORKERS:
            raise InputError(f"--workers is from 1 to {MAX_WORKERS}, not {self.count}")
        if not 0 <= self.index < self.count:
            raise InputError(f"with --workers {self.count}, --shard is from 0 to {self.count - 1}, not {self.index}")

    def __str__(self) -> str:
        return f"shard {self.index} of {self.count}"

    @classmethod
    def all_of(cls, count: int) -> list["Shard"]:
        return [cls(0, count), *(cls(index, count) for index in range(1, count))]

    def owns(self, session_ids: list[str]) -> np.ndarray:
        """bool[n], by a hash that is the same in every process."""
        return (
            np.fromiter(map(crc32, map(str.encode, session_ids)), np.int64, len(session_ids)) % self.count == self.index
        )


class Marks:
    """A mark says that every click of a shard before it has its result in the topic."""

    def __init__(self, start: Progress) -> None:
        self.floor = start
        """Every click before this has its result: the lowest mark of the furthest complete set of shards."""
        self._marks: dict[Shard, Progress] = {}

    def of(self, shard: Shard) -> Progress:
        """Where a worker for this shard goes on."""
        return max(self.floor, self._marks.get(shard, self.floor), key=_BY_SEQ)

    def state(self) -> State:
        return {"floor": self.floor, "marks": [(shard.index, shard.count, mark) for shard, mark in self._marks.items()]}

    def restore(self, state: State) -> None:
        self.floor = convert(state["floor"], Progress)
        self._marks = {Shard(index, count): convert(mark, Progress) for index, count, mark in state["marks"]}

    def add(self, result: ShardResult) -> None:
        shard = Shard(result.shard, result.shards)
        mark = self.of(shard)
        if result.first_seq > mark.next_seq:
            raise InputError(f"the results of {shard} are missing from click {mark.next_seq} to {result.first_seq}")
        self._marks[shard] = max(mark, result.mark, key=_BY_SEQ)
        if mark.next_seq == self.floor.next_seq:  # otherwise another shard is the slowest
            self.floor = min(map(self.of, Shard.all_of(shard.count)), key=_BY_SEQ)
