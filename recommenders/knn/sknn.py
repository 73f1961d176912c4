"""`sknn`: sessions are sets of items."""

from typing import Literal

from nextclick.recommenders.knn.session_knn import NEIGHBOURHOOD, KnnConfig, SessionKnn


class SknnConfig(KnnConfig, frozen=True):
    similarity: Literal["jaccard", "cosine"] = "cosine"


class Sknn(SessionKnn):
    config_type = SknnConfig
    presets = {
        "rsc15": {"k": 500, "sample_size": 10_000, "similarity": "jaccard"},
        "diginetica": {"k": 100, "sample_size": 500, "similarity": "cosine"},
    }
    search_space = {**NEIGHBOURHOOD, "similarity": ["jaccard", "cosine"]}

    def __init__(self, config: SknnConfig) -> None:
        jaccard = config.similarity == "jaccard"
        super().__init__(config, jaccard=jaccard, size_exponent=0 if jaccard else -0.5)
