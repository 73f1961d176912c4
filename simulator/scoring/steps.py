"""What comes of a batch of clicks: lists, grades and progress."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

GRADE = np.dtype(
    [
        ("seq", np.int64),  # the target's
        ("time", np.int64),  # the target's
        ("asked", np.int64),  # `seq` of the click that the list was made for
        ("session", np.int64),  # `seq` of the session's first click
        ("position", np.int32),  # how many clicks the list was made from
        ("target", np.int32),
        ("repeat", np.bool_),  # the target is among the session's latest clicks
    ]
)
OUTCOME = np.dtype(
    [
        ("seq", np.int64),  # of the session's first click on the item
        ("time", np.int64),
        ("price", np.float64),  # NaN if unknown
        ("item", np.int32),
        ("kind", np.uint8),
    ]
)


class TracedOutcomes(NamedTuple):
    """Carts and purchases of items that their open session had clicked."""

    events: np.ndarray  # OUTCOME[n]
    sessions: list[str]  # the user's session ids, by which a worker picks its own; a monitor has none


NO_OUTCOMES = TracedOutcomes(np.zeros(0, OUTCOME), [])


class Grades(Struct, gc=False):
    """Lists whose next click has arrived."""

    clicks: np.ndarray  # GRADE[n]
    sessions: list[str]  # the user's session ids
    lists: np.ndarray  # int32[n, models, k]
    ranks: np.ndarray  # int16[n, models]: from 1, or 0 for a miss
    ungraded: np.ndarray = np.zeros(0, GRADE)  # clicks that went on with a session and graded no list, such as reloads
    groups: np.ndarray | None = None  # int32[n]: the targets' `Events.groups`

    @property
    def size(self) -> int:
        return len(self.clicks)


class Progress(Struct, frozen=True, array_like=True, gc=False):
    next_seq: int  # every click before this one has been handled
    time: int  # of the last of them
    n_items: int  # distinct items so far
    open_sessions: int
    reloads: int = 0  # clicks so far that graded no list, because they were on the item just clicked
    unavailable_targets: int = 0  # clicks so far on an item that the item table had kept out of the list before


class Step(Struct, gc=False):
    """What came of a batch of events."""

    asked: np.ndarray  # int64[n]: `seq` of each click that got lists
    lists: np.ndarray  # int32[n, models, k], as served; padded with NO_ITEM
    grades: Grades
    progress: Progress
    own_seconds: list[float]  # wall time in each model
    outcomes: TracedOutcomes = NO_OUTCOMES
    shared_seconds: float = 0.0  # wall time in the engine

    @property
    def seconds(self) -> list[float]:
        """Each model is charged the shared work in full, as it would be if it ran alone."""
        return [own + self.shared_seconds for own in self.own_seconds]


def joined_steps(steps: Sequence[Step]) -> Step:
    """One engine's consecutive steps as one, to be counted. It has no groups, and of `lists` only the shape."""
    grades = [step.grades for step in steps]
    asked = np.concatenate([step.asked for step in steps])
    seconds = [sum(of_one_model) for of_one_model in zip(*[step.own_seconds for step in steps], strict=True)]
    return Step(
        asked,
        np.empty((len(asked), len(seconds), 0), np.int32),
        Grades(
            _joined([its.clicks for its in grades]),
            [session for its in grades for session in its.sessions],
            _joined([its.lists for its in grades]),
            _joined([its.ranks for its in grades]),
            _joined([its.ungraded for its in grades]),
        ),
        steps[-1].progress,
        seconds,
        TracedOutcomes(_joined([step.outcomes.events for step in steps]), []),
        sum(step.shared_seconds for step in steps),
    )


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    """Told the type, NumPy does not compare the fields of each array."""
    return np.concatenate([array for array in arrays if len(array)] or arrays[:1], dtype=arrays[0].dtype)
