"""`vsknn`: recent clicks in the current session count for more."""

from typing import Literal, get_args

import numpy as np

from nextclick.recommenders.interface import Range
from nextclick.recommenders.knn.session_knn import (
    LENGTH,
    NEIGHBOURHOOD,
    POSITION,
    STEPS,
    IdfWeight,
    KnnConfig,
    SessionKnn,
)

Decay = Literal["same", "div", "quadratic", "log", "linear"]

_BY_POSITION = {
    "same": lambda p, length: np.ones_like(p),
    "div": lambda p, length: p / length,
    "quadratic": lambda p, length: (p / length) ** 2,
    "log": lambda p, length: 1 / np.log10(length - p + 1.7),
    "linear": lambda p, length: np.maximum(0, (10 - (length - p)) / 10),
}
_BY_STEPS_BACK = {
    "same": lambda s: np.ones_like(s),
    "div": lambda s: 1 / s,
    "quadratic": lambda s: 1 / s**2,
    "log": lambda s: 1 / np.log10(s + 1.7),
    "linear": lambda s: np.maximum(0, (10 - s) / 10),
}


class VsknnConfig(KnnConfig, frozen=True):
    weighting: Decay = "quadratic"
    """How a shared item's part in the similarity fades with its age in the current session."""
    weighting_score: Decay = "quadratic"
    """How a neighbour's vote fades with the age of the newest item that it shares."""
    idf_weighting: IdfWeight = 1
    """How much rarely clicked items are favoured."""


class Vsknn(SessionKnn):
    """Session kNN in which the current session's recent clicks count for more. See `SessionKnn` for the letters.

        similarity = sum of w(p) over the shared items
        score(i) = (1 + idf_weighting * idf(i)) * sum of similarity * d(s) over the neighbours that hold i

    `weighting` chooses w, and `weighting_score` chooses d. By default w(p) = (p / L)^2 and d(s) = 1 / s^2.

    Tea was clicked after the jug, so the cup, which went with tea, comes first:

    >>> import nextclick
    >>> import polars as pl
    >>> clicks = pl.DataFrame({
    ...     "session": [1, 1, 2, 2, 3, 3, 3],
    ...     "item": ["jug", "pot", "tea", "cup", "jug", "tea", "cup"],
    ...     "time": [f"2026-01-01T09:0{minute}" for minute in range(7)],
    ... })
    >>> result = nextclick.replay(clicks, "vsknn", cut="2026-01-01T09:04", fill="none")
    >>> result.predictions["items"][-1].to_list()
    ['cup', 'pot', 'jug']

    Reference: Ludewig and Jannach, "Evaluation of Session-based Recommendation Algorithms", 2018.
    """

    config_type = VsknnConfig
    presets = {
        "rsc15": {
            "k": 100,
            "sample_size": 1000,
            "weighting": "quadratic",
            "weighting_score": "quadratic",
            "idf_weighting": 0,
        },
        "diginetica": {
            "k": 500,
            "sample_size": 5000,
            "weighting": "quadratic",
            "weighting_score": "div",
            "idf_weighting": 5,
        },
    }
    search_space = {
        **NEIGHBOURHOOD,
        "weighting": list(get_args(Decay)),
        "weighting_score": list(get_args(Decay)),
        "idf_weighting": Range(0, 10),
    }

    def __init__(self, config: VsknnConfig) -> None:
        super().__init__(
            config,
            by_position=_BY_POSITION[config.weighting](POSITION, LENGTH),
            by_steps_back=_BY_STEPS_BACK[config.weighting_score](np.maximum(STEPS, 1)),
            idf=config.idf_weighting,
        )
