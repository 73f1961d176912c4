"""BERT4Rec's parameters."""

from typing import Annotated, Any

from msgspec import Meta

from nextclick.recommenders.interface import RECENT_CLICKS, Range
from nextclick.recommenders.neural.config import DropRate, Layers, LearningRate, NeuralConfig, SampleSize, Share


class BERT4RecConfig(NeuralConfig, frozen=True):
    layers: Layers = 2
    """Transformer blocks."""
    heads: Annotated[int, Meta(ge=1, le=64)] = 2
    """Attention heads in each block. They share `units` equally."""
    max_length: Annotated[int, Meta(ge=2, le=RECENT_CLICKS)] = 10
    """The model sees a session's last `max_length - 1` clicks, and a mask after them."""
    last_share: Share = 0.5
    """The share of training examples in which only the last click is masked, as it is in a query."""
    mask_prob: Share = 0.3
    """In the other examples, each click's chance of being masked. At least one is."""
    fine_tune_epochs: Annotated[int, Meta(ge=0)] = 0
    """So many of the last epochs mask only last clicks. After stopping early, just one is left."""
    dropout: DropRate = 0.1
    """The share of each attention and feed-forward output that is dropped."""
    dropout_p_embed: DropRate = 0.3
    """The share of each input vector that is dropped."""
    n_sample: SampleSize = 2048
    """Negatives drawn for each batch, besides the batch's own targets."""
    sample_alpha: Share = 0.5
    """They are drawn in proportion to their clicks to this power."""
    batch_size: Annotated[int, Meta(ge=1, le=65_536)] = 1024
    """Clicks in a batch, masked or not."""
    learning_rate: LearningRate = 0.01
    """For the transformer."""
    item_learning_rate: LearningRate = 0.05
    """For the item vectors, each of which is seen far less often."""

    def __post_init__(self) -> None:
        if self.units % self.heads:
            raise ValueError(f"units ({self.units}) must be a multiple of heads ({self.heads})")


_THESIS = {"units": 100, "layers": 2, "heads": 2, "max_length": 10}
"""Its architecture, the same on both datasets. Its training schedule is left out, because it under-trains."""

PRESETS: dict[str, dict[str, Any]] = {
    "rsc15": _THESIS,
    "diginetica": _THESIS,
    "diginetica-1-head-1-layer": _THESIS | {"layers": 1, "heads": 1},
    "diginetica-2-heads-1-layer": _THESIS | {"layers": 1},
    "diginetica-fine-tuned": _THESIS | {"fine_tune_epochs": 1},
}

SEARCH_SPACE: dict[str, Range | list[Any]] = {
    "units": [64, 100, 160],
    "layers": [1, 2, 3],
    "heads": [1, 2, 4],
    "max_length": [5, 10, 20],
    "last_share": Range(0.1, 1.0),
    "dropout": Range(0.0, 0.5),
    "dropout_p_embed": Range(0.0, 0.6),
    "learning_rate": Range(0.002, 0.03, log=True),
    "item_learning_rate": Range(0.01, 0.2, log=True),
}
