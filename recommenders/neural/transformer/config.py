"""The parameters of the transformer's blocks."""

from typing import Annotated, Any

from msgspec import Meta

from nextclick.recommenders.interface import Range
from nextclick.recommenders.neural.config import AutogradConfig, DropRate, Layers, MaxLength


class TransformerConfig(AutogradConfig, frozen=True):
    layers: Layers = 2
    """Transformer blocks."""
    heads: Annotated[int, Meta(ge=1, le=64)] = 2
    """Attention heads in each block. They share `units` equally."""
    max_length: MaxLength = 10
    """The most places in a sequence. BERT4Rec's mask takes one of them."""
    dropout: DropRate = 0.1
    """The share of each attention and feed-forward output that is dropped."""

    def __post_init__(self) -> None:
        if self.units % self.heads:
            raise ValueError(f"units ({self.units}) must be a multiple of heads ({self.heads})")


SEARCH_SPACE: dict[str, Range | list[Any]] = {
    "units": [64, 100, 160],
    "layers": [1, 2, 3],
    "heads": [1, 2, 4],
    "max_length": [5, 10, 20],
    "dropout": Range(0.0, 0.5),
    "dropout_p_embed": Range(0.0, 0.6),
    "learning_rate": Range(0.002, 0.03, log=True),
    "item_learning_rate": Range(0.01, 0.2, log=True),
}
