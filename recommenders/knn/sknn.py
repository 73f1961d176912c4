"""`sknn`: sessions are sets of items."""

from typing import Literal

from nextclick.recommenders.knn.session_knn import NEIGHBOURHOOD, KnnConfig, SessionKnn


class SknnConfig(KnnConfig, frozen=True):
    similarity: Literal["jaccard", "cosine"] = "cosine"


class Sknn(SessionKnn):
    """Session kNN on sets of items: the order of clicks plays no part.

        similarity = shared items / sqrt(the neighbour's distinct items)    for cosine
        similarity = shared items / items in either session                 for jaccard
        score(i) = sum of the similarities of the neighbours that hold i

    The cosine leaves out the current session's size, which is the same for every neighbour.

    Both sessions hold tea, but the shorter one is more similar, so its pot comes first:

    >>> import nextclick
    >>> import polars as pl
    >>> clicks = pl.DataFrame({
    ...     "session": [1, 1, 1, 2, 2, 3, 3],
    ...     "item": ["tea", "cup", "jug", "tea", "pot", "tea", "pot"],
    ...     "time": [f"2026-01-01T09:0{minute}" for minute in range(7)],
    ... })
    >>> result = nextclick.replay(clicks, "sknn", cut="2026-01-01T09:05", fill="none")
    >>> result.predictions["items"][-1].to_list()
    ['pot', 'cup', 'jug']

    Reference: Jannach and Ludewig, "When Recurrent Neural Networks meet the Neighborhood for Session-Based
    Recommendation", RecSys 2017.
    """

    config_type = SknnConfig
    presets = {
        "rsc15": {"k": 500, "sample_size": 10_000, "similarity": "jaccard"},
        "diginetica": {"k": 100, "sample_size": 500, "similarity": "cosine"},
    }
    search_space = {**NEIGHBOURHOOD, "similarity": ["jaccard", "cosine"]}

    def __init__(self, config: SknnConfig) -> None:
        jaccard = config.similarity == "jaccard"
        super().__init__(config, jaccard=jaccard, size_exponent=0 if jaccard else -0.5)
