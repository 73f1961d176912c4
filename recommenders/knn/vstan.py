"""`vstan`: STAN with V-SKNN's fading of a neighbour's vote, and its favour for rare items."""

from typing import Literal

import numpy as np

from nextclick.recommenders.interface import Range
from nextclick.recommenders.knn.session_knn import STEPS, IdfWeight, SessionKnn
from nextclick.recommenders.knn.stan import Clicks, Stan, StanConfig, stan_weights


class VstanConfig(StanConfig, frozen=True):
    similarity: Literal["cosine", "vec"] = "cosine"
    """`vec` does not discount long neighbours."""
    lambda_ipw: Clicks = 2.0
    """Clicks back to the newest shared item over which a neighbour's vote falls by e."""
    lambda_idf: IdfWeight = 1
    """How much rarely clicked items are favoured."""


class Vstan(SessionKnn):
    """`Stan` with two factors from `Vsknn`. See `SessionKnn` for the letters.

        vote(i) = similarity * exp(-|q(i) - q*| / lambda_inh) * exp((1 - s) / lambda_ipw)
        score(i) = (1 + lambda_idf * idf(i)) * sum of vote(i) over the neighbours that hold i

    The similarity is STAN's. With `similarity=vec` it is not divided by the square root.

    The cup and the pot both lie next to tea, and the pot is the rarer:

    >>> import nextclick
    >>> import polars as pl
    >>> clicks = pl.DataFrame({
    ...     "session": [1, 1, 1, 2, 2, 3, 3],
    ...     "item": ["cup", "tea", "pot", "cup", "jug", "tea", "pot"],
    ...     "time": [f"2026-01-01T09:0{minute}" for minute in range(7)],
    ... })
    >>> result = nextclick.replay(clicks, "vstan", cut="2026-01-01T09:05", fill="none")
    >>> result.predictions["items"][-1].to_list()
    ['pot', 'cup']

    Reference: Ludewig, Mauro, Latifi and Jannach, "Empirical Analysis of Session-Based Recommendation Algorithms",
    2019.
    """

    config_type = VstanConfig
    presets = {
        "rsc15": {
            "k": 1000,
            "sample_size": 10_000,
            "similarity": "vec",
            "lambda_spw": 2,
            "lambda_snh": 10,
            "lambda_inh": 1,
            "lambda_ipw": 1e-5,
            "lambda_idf": 1,
        }
    }
    search_space = {
        **Stan.search_space,
        "similarity": ["cosine", "vec"],
        "lambda_ipw": Range(0.1, 10.0, log=True),
        "lambda_idf": Range(0, 10),
    }

    def __init__(self, config: VstanConfig) -> None:
        super().__init__(
            config,
            by_steps_back=np.exp((1 - np.maximum(STEPS, 1)) / config.lambda_ipw),
            idf=config.lambda_idf,
            size_exponent=-0.5 if config.similarity == "cosine" else 0,
            **stan_weights(config),
        )
