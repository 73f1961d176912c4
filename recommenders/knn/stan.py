"""`stan`: recent clicks, recent neighbours, and a neighbour's items near the shared one count for more."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from nextclick.recommenders.interface import Range
from nextclick.recommenders.knn.session_knn import LENGTH, NEIGHBOURHOOD, POSITION, STEPS, KnnConfig, SessionKnn

Clicks = Annotated[float, Meta(ge=1e-9)]


class StanConfig(KnnConfig, frozen=True):
    lambda_spw: Clicks = 1.0
    """Clicks back in the current session over which a shared item's weight falls by e."""
    lambda_snh: Annotated[float, Meta(ge=0.01)] = 10.0
    """Days of age over which a neighbour's weight falls by e."""
    lambda_inh: Clicks = 2.0
    """Clicks away from the shared item over which a neighbour's item's weight falls by e."""


def stan_weights(config: StanConfig) -> dict[str, Any]:
    return {
        "by_position": np.exp((POSITION - LENGTH) / config.lambda_spw),
        "by_distance": np.exp(-STEPS / config.lambda_inh),
        "decay_days": config.lambda_snh,
    }


class Stan(SessionKnn):
    """Sequence and time aware neighbourhood. See `SessionKnn` for the letters.

        overlap = sum of exp((p - L) / lambda_spw) over the shared items
        similarity = overlap / sqrt(the neighbour's distinct items) * exp(-its age in days / lambda_snh)
        score(i) = sum of similarity * exp(-|q(i) - q*| / lambda_inh) over the neighbours that hold i

    The neighbour clicked the cup next to tea, and the pot two clicks away:

    >>> import nextclick
    >>> import polars as pl
    >>> clicks = pl.DataFrame({
    ...     "session": [1, 1, 1, 2, 2],
    ...     "item": ["pot", "cup", "tea", "tea", "cup"],
    ...     "time": [f"2026-01-01T09:0{minute}" for minute in range(5)],
    ... })
    >>> result = nextclick.replay(clicks, "stan", cut="2026-01-01T09:03", fill="none")
    >>> result.predictions["items"][-1].to_list()
    ['cup', 'pot']

    Reference: Garg, Gupta, Malhotra, Vig and Shroff, "Sequence and Time Aware Neighborhood for Session-based
    Recommendations: STAN", SIGIR 2019.
    """

    config_type = StanConfig
    presets = {
        "rsc15": {"k": 1000, "sample_size": 10_000, "lambda_spw": 1e-5, "lambda_snh": 10, "lambda_inh": 2},
        "diginetica": {"k": 500, "sample_size": 10_000, "lambda_spw": 1.225, "lambda_snh": 20, "lambda_inh": 4.9},
    }
    search_space = {
        **NEIGHBOURHOOD,
        "lambda_spw": Range(0.1, 10.0, log=True),
        "lambda_snh": Range(0.01, 100.0, log=True),
        "lambda_inh": Range(0.2, 10.0, log=True),
    }

    def __init__(self, config: StanConfig) -> None:
        super().__init__(config, size_exponent=-0.5, **stan_weights(config))
