"""What a replay needs of a system whose lists come from outside."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from nextclick.errors import InputError
from nextclick.recommenders.interface import MAX_ITEMS, NO_ITEM, Sessions
from nextclick.simulator.events.batch import Events
from nextclick.simulator.runs.summary import Origin


class ContestantError(InputError):
    """A service failed, or outside lists cannot be graded. The run leaves no folder, as its figures could mislead."""


class ItemNumbers:
    """Numbers for the ids in outside lists. Those that the log lacks come after all of its own.

    The engine keeps its own list of ids, so no model ever learns of them.
    """

    def __init__(self, ids: list[str]) -> None:
        """`ids` is the run's vocabulary, which holds the whole log's items, and is extended here."""
        self.ids = ids
        self.n_in_log = len(ids)
        self._numbers = {item_id: number for number, item_id in enumerate(ids)}

    def number_of(self, item_id: str) -> int:
        number = self._numbers.setdefault(item_id, len(self.ids))
        if number == len(self.ids):
            if number >= MAX_ITEMS:
                raise ContestantError(
                    f"the log and the outside lists have over {MAX_ITEMS:,} items, which is the limit"
                )
            self.ids.append(item_id)
        return number

    def padded(self, lists: Sequence[Sequence[str]], k: int) -> np.ndarray:
        """int32[n, k]: the first k of each list."""
        numbers = np.full((len(lists), k), NO_ITEM, np.int32)
        for row, ids in zip(numbers, lists, strict=True):
            row[: len(ids)] = [self.number_of(item_id) for item_id in ids[:k]]
        return numbers


class Contestant(ABC):
    origin: ClassVar[Origin]
    clicks_at_once: ClassVar[int | None] = None
    """Where lists come slowly, a small batch keeps progress and Ctrl-C prompt."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.notes: list[str] = []
        """What the user should know about its lists, a sentence each."""
        self.lacks_list: np.ndarray | None = None
        """bool, for each replayed click: it would grade a list, and this system had none for it."""

    @abstractmethod
    def lists_for(self, clicks: Events, prefixes: Sessions) -> Sequence[Sequence[str]]:
        """The list of ids that follows each of the next clicks. `prefixes` has each one's session up to it."""
