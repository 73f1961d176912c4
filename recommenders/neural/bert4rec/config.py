"""BERT4Rec's parameters."""

from typing import Annotated, Any

from msgspec import Meta

from nextclick.recommenders.interface import Range
from nextclick.recommenders.neural.config import Share
from nextclick.recommenders.neural.transformer import config as transformer


class BERT4RecConfig(transformer.TransformerConfig, frozen=True):
    last_share: Share = 0.5
    """The share of training examples in which only the last click is masked, as it is in a query."""
    mask_prob: Share = 0.3
    """In the other examples, each click's chance of being masked. At least one is."""
    fine_tune_epochs: Annotated[int, Meta(ge=0)] = 0
    """So many of the last epochs mask only last clicks. After stopping early, just one is left."""


_THESIS = {"units": 100, "layers": 2, "heads": 2, "max_length": 10}
"""Its architecture, the same on both datasets. Its training schedule is left out, because it under-trains."""

PRESETS: dict[str, dict[str, Any]] = {
    "rsc15": _THESIS,
    "diginetica": _THESIS,
    "diginetica-1-head-1-layer": _THESIS | {"layers": 1, "heads": 1},
    "diginetica-2-heads-1-layer": _THESIS | {"layers": 1},
    "diginetica-fine-tuned": _THESIS | {"fine_tune_epochs": 1},
}

SEARCH_SPACE = transformer.SEARCH_SPACE | {"last_share": Range(0.1, 1.0)}
