"""The hybrid's parameters. `k` and `sample_size` are those of its kNN; the last four are its ranker's."""

from typing import Annotated, Literal

from msgspec import Meta

from nextclick.recommenders.knn.session_knn import KnnConfig
from nextclick.recommenders.neural.config import Epochs, LearningRate


class HybridConfig(KnnConfig, frozen=True):
    k: Annotated[int, Meta(ge=1, le=10_000)] = 500
    sample_size: Annotated[int, Meta(ge=1, le=1_000_000)] = 2500
    candidates: Annotated[int, Meta(ge=32, le=500)] = 112
    """How many items are ranked for a query. No list is longer."""
    gru: Literal["none", "scores", "candidates"] = "scores"
    """What a GRU4Rec adds: its scores for the others' candidates, or candidates of its own as well."""
    online: bool = False
    """Whether the GRU goes on training during a live run, and takes in new items."""
    rehearsal: Annotated[int, Meta(ge=1000, le=250_000)] = 120_000
    """How many of the history's latest clicks the ranker is trained on; fewer in a short history."""
    units: Annotated[int, Meta(ge=1, le=256)] = 32
    """The width of the ranker's first layer. The second has half as many."""
    epochs: Epochs = 8
    """Passes over the rehearsed queries."""
    learning_rate: LearningRate = 0.006
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
