"""How a built-in model learns what a query's visitor did before: earlier sessions, carts and purchases."""

from collections.abc import Callable

import numpy as np

from nextclick.recommenders.interface import NO_ITEM, Sessions

TRAIL_CLICK = np.dtype(
    [
        ("time", np.int64),
        ("item", np.int32),
        ("is_earlier", np.bool_),  # it belongs to another session than the query's
        ("is_carted", np.bool_),  # the visitor has since put the item in a cart
        ("is_bought", np.bool_),
    ],
    align=True,
)
TRAIL_LENGTH = 64

TrailsOf = Callable[[Sessions], np.ndarray]
"""Gives TRAIL_CLICK[queries, length]: the latest clicks of each query's visitor, newest first, padded with NO_ITEM.

The first is the query's own last click. Of other sessions a trail has only what came before the latest boundary.
A made-up prefix has an empty trail.
"""


def empty_trails(queries: Sessions, length: int = 0) -> np.ndarray:
    trails = np.zeros((queries.size, length), TRAIL_CLICK)
    trails["item"] = NO_ITEM
    return trails


class FollowsVisitors:
    """A base class for a model that reads trails. The engine keeps them only in a run that has such a model."""

    trails_of: TrailsOf = staticmethod(empty_trails)
    """The engine sets it, if the history has visitors, carts or purchases. Call it within `recommend` only."""
